import KeyberthSystem

/// Finds what is wrong with an app's stores, for `keyberth doctor`. It mends nothing.
struct Examination: Sendable {
    private let stores: OpenStores

    init(_ stores: OpenStores) { self.stores = stores }

    func run(fileKeys: (any FileKeyChecking)?) async -> [Finding] {
        var findings: [Finding] = []
        do { _ = try await stores.conflictingBackend() } catch { findings.append(Finding("backend", error)) }
        var examinable: [any ExaminableStore] = stores.secretStores.compactMap { $0 as? any ExaminableStore }
        if stores.separateSnapshotStore == nil, let snapshots = stores.examinableSnapshots {
            examinable.append(snapshots)
        }
        for store in examinable {
            for finding in await store.examine() where !findings.contains(finding) { findings.append(finding) }
        }
        do {
            try await fileKeys?.checkPublicFileKey(mending: false)
        } catch {
            findings.append(Finding("protected files", error))
        }
        return findings + (await sessionFindings()) + (await modeFindings()) + limitFindings
    }

    private func sessionFindings() async -> [Finding] {
        var findings: [Finding] = []
        do {
            var isOver: Bool = false
            let reader: SessionReader = SessionReader(stores.storage)
            let pages: (PageCursor?) async throws -> Page<AccountID> = {
                isOver ? Page(elements: [], next: nil) : try await reader.accounts(after: $0, limit: nil)
            }
            let check: ([AccountID]) async throws -> Void = { accounts in
                for account in accounts where !isOver {
                    do {
                        // A store that does not answer would cost a time-out for each account.
                        guard case .temporarilyUnavailable(let reason) = try await reader.read(account) else {
                            continue
                        }
                        isOver = !reason.needsUnlock
                    } catch {
                        if !findings.contains(Finding("sessions", error)) {
                            findings.append(Finding("sessions", error))
                        }
                        isOver = findings.count == 20
                    }
                }
            }
            try await startingOverAtRekey { try await Page.forEach(pages, visit: check) }
            // A sealed store has counted its own, with its other rows.
            if let count = try await (stores.storage.journal as? FileJournal)?.countNamelessEntries(), count > 0 {
                findings.append(Finding(namelessEntries: count))
            }
            if case let count = try await stores.storage.journal.entries(onlyWithPendingWork: true).count, count > 0 {
                findings.append(
                    Finding(
                        .warning, "sessions", "Accounts with pending work: \(count).",
                        remedy: "Unlock the store and run `keyberth status`."))
            }
        } catch {
            findings.append(Finding("sessions", error))
        }
        return findings
    }

    private func modeFindings() async -> [Finding] {
        let (data, keys): (String, String) = (stores.context.dataFolder, stores.context.keyFolder)
        // Widgets that run as another user are let in on purpose, and hold nothing secret.
        let shared: String = "\(data)/widgets"
        do {
            let loose: [String] = try await performFileWork(on: data, within: stores.configuration.timeout) { _ in
                try Self.loosePaths(under: data, except: shared) + Self.loosePaths(under: keys, except: shared)
            }
            guard let first = loose.first else {
                return [Finding(.ok, "file modes", "Only this user can read the data and the keys.")]
            }
            let more: String = loose.count > 1 ? " and \(loose.count - 1) more" : ""
            return [
                Finding(
                    .problem, "file modes", "Other users have access to \(first)\(more).",
                    remedy: "Run `chmod go= \(loose.prefix(10).map(Text.shellWord).joined(separator: " "))`.")
            ]
        } catch {
            return [Finding("file modes", error)]
        }
    }

    private static func loosePaths(under path: String, except shared: String) throws -> [String] {
        guard path != shared, let status = try FileStatus.of(path), !status.isLink else { return [] }
        // Passing through a folder shows nothing of what is in it.
        let own: [String] = status.permissions & (status.isFolder ? 0o066 : 0o077) == 0 ? [] : [path]
        return own
            + (status.isFolder
                ? try Folder.names(in: path).flatMap { try loosePaths(under: "\(path)/\($0)", except: shared) } : [])
    }

    private var limitFindings: [Finding] {
        let capabilities: Capabilities = stores.secrets.capabilities
        let settings: [String] =
            Protection.all.map { "\($0) \(capabilities[$0])" } + [
                "thisDeviceOnly \(capabilities.thisDeviceOnly)",
                "requiresPassphrase \(capabilities.requiresPassphrase)",
                "requiresPresence \(capabilities.requiresPresence)", "access groups \(capabilities.accessGroups)",
            ]
        return [
            Finding(.ok, "enforcement", settings.joined(separator: "; ") + "."),
            Finding(
                .ok, "not protected",
                "Root, and any unsandboxed program of this user, can read whatever is unlocked. "
                    + "Putting back older copies of files or rows is not detected."),
        ]
    }
}
