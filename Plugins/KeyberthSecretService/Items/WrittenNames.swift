#if SecretService
import Keyberth
import KeyberthSystem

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

    let path: String
    private let timeout: Duration
    private let cache: FileCache<Entry?> = FileCache(capacity: 8)

    init(path: String, timeout: Duration) {
        self.path = path
        self.timeout = timeout
    }

    /// Nil if there is no file, or a damaged one.
    func entry(for id: SecretID) async throws -> Entry? {
        let file: String = "\(path)/\(Self.name(of: id))"
        switch try cache.lookUp(file) {
        case .absent: return nil
        case .fresh(let entry): return entry
        case .mustLoad:
            return try await performFileWork(on: file, within: timeout) { _ in
                try cache.load(file, parse: Self.parse) ?? nil
            }
        }
    }

    /// The entries of one account or of all, except those of `known`, which are not read.
    func entries(account: String?, except known: Set<SecretID>) async throws -> [Entry] {
        guard try FileStatus.of(path) != nil else { return [] }
        return try await performFileWork(on: path, within: timeout) { _ in
            let skipped: Set<String> = Set(known.map(Self.name))
            let prefix: String = account.map(Self.prefix) ?? ""
            return try Folder.names(in: path)
                .filter { $0.hasPrefix(prefix) && !skipped.contains($0) && !AtomicFile.isDraft($0) }
                .compactMap { try OpenFile.reading("\(path)/\($0)").flatMap(Self.parse) }
        }
    }

    /// The caller holds the secret's lock. Sessions, snapshots and keys are of no use to other clients, and get no file.
    func add(_ entry: Entry) async throws {
        guard !entry.id.isReserved, try await self.entry(for: entry.id) != entry else { return }
        try await performFileWork(on: path, within: timeout) { _ in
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
        try await performFileWork(on: path, within: timeout) { _ in
            for entry in entries {
                let file: OpenFile = try OpenFile.updating("\(path)/\(Self.name(of: entry.id))")
                if try file.status().size == 0 { try file.write(Self.bytes(of: entry)) }
            }
        }
    }

    func remove(_ id: SecretID) async throws {
        let file: String = "\(path)/\(Self.name(of: id))"
        guard try FileStatus.of(file) != nil else { return }
        try await performFileWork(on: file, within: timeout) { _ in try Folder.remove(file) }
    }

    private static func prefix(for account: String) -> String { PendingFolder.digest(of: Array(account.utf8)) }
    private static func name(of id: SecretID) -> String { "\(prefix(for: id.account))-\(PendingFolder.name(of: id))" }

    private static func bytes(of entry: Entry) -> [UInt8] {
        JSON([
            "format": JSON(1), "service": .string(entry.id.service), "account": .string(entry.id.account),
            "protection": .string(String(Unicode.Scalar(entry.protection.letter))),
            "thisDeviceOnly": .bool(entry.thisDeviceOnly),
        ]).bytes + [0x0A]
    }

    private static func parse(_ file: OpenFile) throws -> Entry? {
        guard let json = try? JSON(parsing: file.read(upTo: 8192), of: "name"), let format = json["format"]?.integer
        else { return nil }
        guard format <= 1 else { throw StoreError.newerFormat("name in \(file.path)", version: format) }
        guard let id = try? SecretID(service: json["service"]?.string ?? "", account: json["account"]?.string ?? ""),
            name(of: id) == Folder.lastComponent(of: file.path),
            let protection = json["protection"]?.string?.utf8.first.flatMap(Protection.init(letter:)),
            let thisDeviceOnly = json["thisDeviceOnly"]?.bool
        else { return nil }
        return Entry(id, SecretDetails(protection: protection, thisDeviceOnly: thisDeviceOnly))
    }
}
#endif
