#if SecretService
import Keyberth
import KeyberthPluginKit

/// The names of the items that the store has written, one file each.
///
/// When `secret-tool` or another client updates an item, it drops the attributes that make it Keyberth's. This is how
/// such an item is still told from one that was never the app's, and keeps its class.
struct WrittenNames: Sendable {
    struct Entry: Sendable, Equatable {
        let id: SecretID
        let protection: Protection
        let thisDeviceOnly: Bool

        init(_ id: SecretID, _ details: SecretDetails) {
            self.id = id
            protection = details.protection
            thisDeviceOnly = details.thisDeviceOnly
        }
    }

    private struct File: SmallFile {
        var format: Int = 1
        let service: String
        let account: String
        let protection: String
        let thisDeviceOnly: Bool
    }

    let path: String
    private let timeout: Duration

    init(path: String, timeout: Duration) {
        self.path = path
        self.timeout = timeout
    }

    /// Nil if there is no file, or a damaged one.
    func entry(for id: SecretID) async throws -> Entry? {
        let file: String = "\(path)/\(Self.name(of: id))"
        guard try FileStatus.of(file) != nil else { return nil }
        return try await BlockingQueue(file).perform(within: timeout) { _ in try Self.read(file) }
    }

    /// The entries of one account or of all, except those of `known`, which are not read.
    func entries(account: String?, except known: Set<SecretID>) async throws -> [Entry] {
        guard try FileStatus.of(path) != nil else { return [] }
        return try await BlockingQueue(path).perform(within: timeout) { _ in
            let skipped: Set<String> = Set(known.map(Self.name))
            let prefix: String = account.map(Self.prefix) ?? ""
            return try Folder.names(in: path)
                .filter { $0.hasPrefix(prefix) && !skipped.contains($0) && !AtomicFile.isDraft($0) }
                .compactMap { try Self.read("\(path)/\($0)") }
        }
    }

    /// The caller holds the secret's lock. Sessions, snapshots and keys are of no use to other clients, and get no file.
    func add(_ entry: Entry) async throws {
        guard !entry.id.isReserved, try await self.entry(for: entry.id) != entry else { return }
        try await BlockingQueue(path).perform(within: timeout) { _ in
            try AtomicFile.write(Self.bytes(of: entry), to: "\(path)/\(Self.name(of: entry.id))", underLock: true)
        }
    }

    /// Adds the items that have no file, as those of release 1.0.0 do not. There may be many, so they are not synced.
    func fillIn(_ items: [KeyringItem]) async throws {
        let entries: [Entry] = try items.reversed().compactMap { item in
            guard let id = item.id, !id.isReserved, let details = item.stamp?.details,
                try FileStatus.of("\(path)/\(Self.name(of: id))")?.size ?? 0 == 0
            else { return nil }
            return Entry(id, details)
        }
        // A read does not make the data folder again, which would get in the way of whoever is restoring it.
        guard !entries.isEmpty, try FileStatus.of(Folder.parent(of: path), followingLinks: true) != nil else { return }
        try await BlockingQueue(path).perform(within: timeout) { _ in
            for entry in entries {
                let file: OpenFile = try OpenFile.updating("\(path)/\(Self.name(of: entry.id))")
                if try file.status().size == 0 { try file.write(Self.bytes(of: entry)) }
            }
        }
    }

    func remove(_ id: SecretID) async throws {
        let file: String = "\(path)/\(Self.name(of: id))"
        guard try FileStatus.of(file) != nil else { return }
        try await BlockingQueue(file).perform(within: timeout) { _ in try Folder.remove(file) }
    }

    private static func prefix(for account: String) -> String { PendingFolder.digest(of: Array(account.utf8)) }
    private static func name(of id: SecretID) -> String { "\(prefix(for: id.account))-\(PendingFolder.name(of: id))" }

    private static func bytes(of entry: Entry) throws -> [UInt8] {
        // The classes are listed from A on.
        let letter: Unicode.Scalar = Unicode.Scalar(0x41 + UInt8(Protection.all.firstIndex(of: entry.protection) ?? 0))
        return try File(
            service: entry.id.service, account: entry.id.account, protection: String(letter),
            thisDeviceOnly: entry.thisDeviceOnly
        ).bytes()
    }

    private static func read(_ path: String) throws -> Entry? {
        guard let file = try File.read(path, of: "name"),
            let id = try? SecretID(service: file.service, account: file.account),
            name(of: id) == Folder.lastComponent(of: path), let protection = try? Protection(named: file.protection)
        else { return nil }
        return Entry(id, SecretDetails(protection: protection, thisDeviceOnly: file.thisDeviceOnly))
    }
}
#endif
