#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

extension KeyringStore: ExaminableStore {
    func examine() async -> [Finding] {
        var findings: [Finding] = []
        var subject: String = "session bus"
        do {
            _ = try await ProviderLink.connect(in: context.environment, until: Deadline(after: context.timeout)) { _ in
            }
            findings.append(Finding(.ok, subject, "It answers."))
            subject = "provider"
            findings.append(
                try await provider.use(until: Deadline(after: context.timeout)) { Self.finding(about: $0.session) })
            subject = "default collection"
            let path: String = try await withItems { $0.keyring.collection.path }
            findings.append(Finding(.ok, subject, "The store uses \(path)."))
            findings += try await examinePassword(of: path)
            subject = "keyring lock"
            let isClosed: Bool = try await withItems { try await $0.keyring.isLocked() }
            findings.append(try lockFinding(isClosed: isClosed))
            subject = "keyring items"
            if !isClosed { findings += try await withItems(examineItems) }
            subject = "key for writes while locked"
            if !isClosed, try await withItems(wasPendingKeyReplaced) {
                findings.append(Finding(subject, pendingKey.replacement))
            }
            subject = "waiting changes"
            findings += try await examinePending(isClosed: isClosed)
        } catch {
            findings.append(Finding(subject, error))
        }
        return findings
    }

    private static func finding(about session: TransferSession) -> Finding {
        if session.isEncrypted { return Finding(.ok, "provider", "It answers, and values cross the bus encrypted.") }
        return Finding(
            .warning, "provider", "It offers no encrypted session, so values cross the bus as they are.",
            remedy: "Use another provider, or the vault.")
    }

    private func lockFinding(isClosed: Bool) throws -> Finding {
        if isClosed {
            return Finding(
                .warning, "keyring lock", "The keyring is locked, so nothing in it can be read.",
                remedy: "Unlock it in your desktop, or with `keyberth unlock --prompt`.")
        }
        if try flag.state() == .unlocked { return Finding(.ok, "keyring lock", "The keyring is unlocked.") }
        return Finding(
            .warning, "keyring lock", "The keyring is open, but Keyberth withholds classes A and B.",
            remedy: "Run `keyberth unlock`.")
    }

    /// gnome-keyring keeps a keyring that has no password as a text file, and says nothing of it on the bus.
    private func examinePassword(of collection: String) async throws -> [Finding] {
        guard let data = context.environment.baseFolder("XDG_DATA_HOME", orUnderHome: ".local/share") else { return [] }
        // In an object path, an underscore and two digits stand for any other byte.
        let parts: [Substring] = Folder.lastComponent(of: collection).split(
            separator: "_", omittingEmptySubsequences: false)
        let name: [UInt8] = parts.enumerated().flatMap { index, part in
            index == 0 ? Array(part.utf8) : (Sodium.bytes(fromHex: part.utf8.prefix(2)) ?? []) + part.utf8.dropFirst(2)
        }
        let path: String = "\(data)/keyrings/\(String(decoding: name, as: UTF8.self)).keyring"
        let start: [UInt8]? = try await BlockingQueue(path).perform(within: context.timeout) { _ in
            try? OpenFile.reading(path, followingLinks: true)?.read(upTo: 16)
        }
        guard let start else { return [] }
        guard start.drop(while: { $0 <= 0x20 }).starts(with: "[keyring]".utf8) else {
            return [Finding(.ok, "keyring password", "The keyring's file is encrypted.")]
        }
        return [
            Finding(
                .problem, "keyring password",
                "The keyring has no password, so \(PlainText.printable(path)) holds its secrets in plain text.",
                remedy: "Give it one, for instance in Passwords and Keys (seahorse).")
        ]
    }

    private func examineItems(_ items: GroupItems) async throws -> [Finding] {
        let own: [KeyringItem] = try await items.own()
        var findings: [Finding] = own.filter { $0.stamp == nil }.map { item in
            Finding(
                .problem, "keyring items",
                "The item \(PlainText.quoted(item.id?.description ?? item.path)) is damaged, or from a later release.",
                remedy: "Upgrade Keyberth, or write the item again, or remove it.")
        }
        let keyring: Keyring = items.keyring
        for path in try await finder(on: keyring.link, until: keyring.deadline).others(besides: keyring.collection.path)
        {
            findings.append(
                Finding(
                    .warning, "keyring items",
                    "The collection \(path) also holds items of this app, which are not used.",
                    remedy: "Move or delete them in the keyring's manager."))
        }
        if own.contains(where: \.isLocked) {
            findings.append(
                Finding(
                    .warning, "keyring items", "The provider withholds items until its user allows each program.",
                    remedy: "In KeePassXC, turn off \"Confirm when passwords are retrieved by clients\"."))
        }
        return findings
    }

    private func wasPendingKeyReplaced(_ items: GroupItems) async throws -> Bool {
        if try FileStatus.of(pendingKey.replacedPath) != nil { return true }
        return try await isPendingKeyReplaced(in: items.keyring)
    }

    private func examinePending(isClosed: Bool) async throws -> [Finding] {
        let names: [String] = try await pending.names()
        guard !names.isEmpty else { return [] }
        let keys: [Secret]? = isClosed ? nil : try await withItems { try await pendingKey.privateKeys(in: $0.keyring) }
        var findings: [Finding] = [
            Finding(.ok, "waiting changes", "\(names.count) in \(pending.path), for the next use of the open keyring.")
        ]
        for name in names {
            do {
                guard let change = try await pending.entry(named: name)?.change.get() else { continue }
                if case .write(let box) = change.action, let keys { _ = try change.open(box, with: keys) }
            } catch {
                findings.append(Finding("waiting changes", error))
            }
        }
        return findings
    }
}
#endif
