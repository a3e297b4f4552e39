import KeyberthSystem

extension Stores {
    /// What is wrong and how to mend it, and what the configuration does and does not protect against. It mends nothing.
    public func examine() async -> [Finding] {
        var findings: [Finding] = []
        do { _ = try await conflictingBackend() } catch { findings.append(Finding("backend", error)) }
        var stores: [any ExaminableStore] = secretStores.compactMap { $0 as? any ExaminableStore }
        if separateSnapshotStore == nil, let examinableSnapshots { stores.append(examinableSnapshots) }
        for store in stores {
            for finding in await store.examine() where !findings.contains(finding) { findings.append(finding) }
        }
        do {
            try await (self as? any FileKeyChecking)?.checkPublicFileKey(mending: false)
        } catch {
            findings.append(Finding("protected files", error))
        }
        return findings + (await sessionFindings()) + (await modeFindings()) + limitFindings
    }

    private func sessionFindings() async -> [Finding] {
        var findings: [Finding] = []
        do {
            for account in try await sessions.accounts() {
                do {
                    // A store that does not answer would cost a time-out for each account.
                    if case .temporarilyUnavailable(let reason) = try await sessions.read(account), !reason.needsUnlock
                    {
                        break
                    }
                } catch {
                    findings.append(Finding("sessions", error))
                    if findings.count == 20 { break }
                }
            }
            if case let count = try await ledger.journal.entries(onlyWithPendingWork: true).count, count > 0 {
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
        let (data, keys): (String, String) = (context.dataFolder, context.keyFolder)
        // Widgets that run as another user are let in on purpose, and hold nothing secret.
        let shared: String = "\(data)/widgets"
        do {
            let loose: [String] = try await performFileWork(on: data, within: configuration.timeout) { _ in
                try Self.loosePaths(under: data, except: shared) + Self.loosePaths(under: keys, except: shared)
            }
            guard let first = loose.first else {
                return [Finding(.ok, "file modes", "Only this user can read the data and the keys.")]
            }
            let more: String = loose.count > 1 ? " and \(loose.count - 1) more" : ""
            return [
                Finding(
                    .problem, "file modes", "Other users have access to \(first)\(more).",
                    remedy: "Run `chmod go= \(loose.prefix(10).joined(separator: " "))`.")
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
        let capabilities: Capabilities = secrets.capabilities
        let settings: [String] =
            Protection.all.map { "\($0) \(capabilities[$0])" } + [
                "thisDeviceOnly \(capabilities.thisDeviceOnly)",
                "requiresPassphrase \(capabilities.requiresPassphrase)",
                "access groups \(capabilities.accessGroups)",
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
