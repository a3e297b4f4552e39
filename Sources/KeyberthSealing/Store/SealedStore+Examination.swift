#if Sodium
package import Keyberth
import KeyberthSystem

extension SealedStore: ExaminableStore, NamelessCountingStore {
    package func countUnlistedRecords() async throws -> (nameless: Int, misfiled: Int) {
        var count: (nameless: Int, misfiled: Int) = (0, 0)
        try await rows.scan(
            withValues: false, restart: { count = (0, 0) },
            visit: { row, keyset in
                guard let open = try OpenRow(row, keyset: keyset) else {
                    if row.kind != RowKind.indexEntry.rawValue { count.nameless += 1 }
                    return
                }
                if keyset.isMisfiled(row, open), !open.id.isBookkeeping { count.misfiled += 1 }
            })
        return count
    }

    package func hasRecord(service: String) async throws -> Bool {
        try await rows.ask { RowQuery(filter: .service($0.hash(service: service)), limit: 1) }?.rows.isEmpty == false
    }

    package func examine() async -> [Finding] {
        var findings: [Finding] = [protectionFinding] + keyFileFindings
        findings += await (keeper.source.keyring?.store as? any ExaminableStore)?.examine() ?? []
        findings.append(kernelKeyringFinding)
        do {
            if let place = try await keeper.fileSystemFinding() { findings.append(place) }
            findings += await (storage as? any ExaminableStore)?.examine() ?? []
            guard let header = try await keeper.header() else {
                if usesPassphrase { throw keeper.notInitialized }
                return findings + [Finding(.ok, "records", "Nothing is stored yet in \(storage.name).")]
            }
            if header.keys.next != nil || header.keys.current.isMoving {
                findings.append(
                    Finding(.warning, "keys", "A rekey is unfinished.", remedy: "Run `keyberth rekey` again."))
            }
            findings += try await slotFindings(header.keys.current)
            if keeper.source.previous != nil {
                let isOld: Bool = try await keeper.isUnderPreviousKey()
                findings.append(
                    Finding(
                        .warning, "keys",
                        isOld
                            ? "The previous key still opens \(storage.name)."
                            : "The previous key no longer opens \(storage.name).",
                        remedy: isOld
                            ? "Once every replica has both keys, run `keyberth rekey`."
                            : "Once that holds for every store, remove previousKeyFile."))
            }
            if keeper.deviceKeyFile != nil,
                case .failure(let error) = try await keeper.openWithDeviceKey(header.keys.current)
            {
                findings.append(Finding("device key", error))
            }
            if let replaced = await publicKeyFinding(header.keys) { findings.append(replaced) }
            findings += try await recordFindings()
        } catch {
            findings.append(Finding("records", error))
        }
        if !LockedMemory.isLocked {
            findings.append(
                Finding(
                    .warning, "locked memory", "Keys could not be locked in memory, so they may be swapped out.",
                    remedy: "Raise the limit to 64 KiB or more (`ulimit -l`, or LimitMEMLOCK= in a systemd unit)."))
        }
        return findings
    }

    private func slotFindings(_ entry: KeyHeader.Entry) async throws -> [Finding] {
        var findings: [Finding] = keeper.missingRecoveryCode(in: entry).map { [$0] } ?? []
        if case let count = entry.recoverySlots.count, count > 0 {
            findings.append(Finding(.ok, "recovery code", "Codes that open everything, on any machine: \(count)."))
        }
        guard let hardware = keeper.source.hardware else { return findings }
        do {
            try await hardware.fetchKey(of: keeper.slot(in: entry))
            return findings + [Finding(.ok, "device", "The key is sealed by \(hardware.device), which answers.")]
        } catch {
            return findings + [Finding("device", error)]
        }
    }

    private var protectionFinding: Finding {
        let guarded: String =
            switch keeper.source.provider {
            case nil:
                "against a stolen disk or backup, and against the user's other programs while locked"
                    + (keeper.deviceKeyFile == nil ? "" : ". Class D and the names of items need only the device key")
            case is any HardwareKeyProvider:
                "against a copy of the disk, names included. "
                    + (usesPassphrase
                        ? "With its PIN, it also does against the user's other programs while locked. Class D and the names of items need no PIN"
                        : "It has no PIN, so whoever can start this machine and use the device has everything, and locking is advisory")
            case is KeyringKeyProvider: "against a stolen disk or backup as well as the keyring's password does"
            case let provider as FileKeyProvider:
                "against a copy of the data alone. Whoever also reads \(provider.file.path) has everything, so locking is advisory"
            default:
                "against a copy of the data alone. Whoever may also ask that source has everything, so locking is advisory"
            }
        return Finding(.ok, "protection", "The key \"\(keeper.source.name)\" protects \(guarded).")
    }

    private var keyFileFindings: [Finding] {
        guard let provider = keeper.source.provider as? FileKeyProvider, !provider.isOwn, case let file = provider.file,
            let status = try? FileStatus.of(file.path, followingLinks: true),
            status.permissions & 0o007 != 0
        else { return [] }
        return [
            Finding(
                .problem, "file modes", "Other users can read \(file.path).", remedy: "Run `chmod o= \(file.path)`.")
        ]
    }

    private var kernelKeyringFinding: Finding {
        guard let obstacle = KernelKey.obstacle() else {
            return Finding(.ok, "kernel keyring", "It can hold unlocked keys.")
        }
        guard usesPassphrase else {
            let effect: String = acceptsPIN ? "so each process asks the device" : "and this key does not need it"
            return Finding(.ok, "kernel keyring", "It is denied (\(obstacle)), \(effect).")
        }
        return Finding(
            .warning, "kernel keyring", "It is denied (\(obstacle)), so each process must unlock for itself.",
            remedy:
                "Pass --passphrase-file to each command, or allow add_key and keyctl in the container's seccomp profile."
        )
    }

    private func recordFindings() async throws -> [Finding] {
        var tally: RecordTally = RecordTally()

        func check(_ row: SealedRow, _ keyset: Keyset) async throws {
            guard let open = try OpenRow(row, keyset: keyset) else {
                if keyset.wasEntry(row) { tally.namelessEntries += 1 } else { tally.nameless += 1 }
                return
            }
            guard !keyset.isMisfiled(row, open) else {
                tally.misfiled += 1
                return
            }
            if open.id.isBookkeeping { return }
            guard open.id.service != SecretID.journalService else {
                tally.intact += 1
                return
            }
            do {
                if case .value = try await self.open(open) { tally.intact += 1 } else { tally.unchecked += 1 }
            } catch let error as StoreError {
                if error.code == .damaged { tally.names.append(open.id.account) } else { tally.unchecked += 1 }
            }
        }

        try await rows.scan(withValues: true, restart: { tally = RecordTally() }, visit: check)
        return tally.findings(in: storage.name)
    }
}

extension Keyset {
    /// Whether a column that listings go by disagrees with the row's sealed name.
    fileprivate func isMisfiled(_ row: SealedRow, _ open: OpenRow) -> Bool {
        open.hasDamagedKind || row.account != hash(account: open.id.account)
            || row.service != hash(service: open.id.service)
    }
}
#endif
