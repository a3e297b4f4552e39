import KeyberthSystem

/// A random record that both stores hold until the source is emptied. It proves that the target given to a later run
/// is the one that has the copies, and keeps that run to the first one's choice of what moves.
struct MigrationTicket: Sendable {
    enum Side {
        case source
        case target

        fileprivate var id: SecretID {
            self == .source ? MigrationFence.sourceTicket : SecretID(reserved: "migration", account: "target")
        }
    }

    let number: UInt64
    let includesDeviceOnly: Bool
    /// Hashes of the items that the target held before any run wrote to it. They stayed behind in an earlier migration,
    /// and must not be taken for copies whose source is gone.
    private let residents: Set<UInt64>

    init(includesDeviceOnly: Bool, residents: [SecretID]) {
        number = .random(in: 0 ... .max)
        self.includesDeviceOnly = includesDeviceOnly
        self.residents = Set(residents.map(Self.hash))
    }

    init?(in stores: OpenStores, as side: Side) async throws {
        guard let stored = try await stores.storage.store.read(side.id).get() else { return nil }
        var reader: RecordReader = RecordReader(stored.value, of: "ticket of a migration")
        try reader.version()
        number = try reader.word()
        includesDeviceOnly = try reader.flag()
        var residents: Set<UInt64> = []
        while !reader.isAtEnd { residents.insert(try reader.word()) }
        self.residents = residents
    }

    func isResident(_ id: SecretID) -> Bool { residents.contains(Self.hash(id)) }

    func write(to stores: OpenStores, as side: Side) async throws {
        let writer: RecordWriter = RecordWriter()
        writer.byte(1)
        writer.word(number)
        writer.flag(includesDeviceOnly)
        for hash in residents where side == .target { writer.word(hash) }
        try await stores.storage.store.write(
            writer.secret(), to: side.id, details: stores.storage.details, expecting: nil)
    }

    static func remove(from stores: OpenStores, as side: Side) async throws {
        try await stores.storage.store.remove(side.id, expecting: nil)
    }

    private static func hash(_ id: SecretID) -> UInt64 { stableHash("\(id.service)\0\(id.account)") }
}
