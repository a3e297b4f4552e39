import KeyberthSystem

/// A random record that both stores hold until the source is emptied. It proves that the target given to a later run
/// is the one that has the copies, and keeps that run to the first one's choice of what moves.
struct MigrationTicket: Sendable {
    enum Side: Equatable {
        case source
        case target
        /// A target's ticket with this number, whose place a later migration has taken.
        case formerTarget(UInt64)

        fileprivate var id: SecretID {
            switch self {
            case .source: MigrationFence.sourceTicket
            case .target: SecretID(reserved: "migration", account: "target")
            case .formerTarget(let number): SecretID(reserved: "migration:\(number)", account: "target")
            }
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
        try self.init(decoding: stored.value)
    }

    init(decoding record: Secret) throws {
        var reader: RecordReader = RecordReader(record, of: "ticket of a migration")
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

    /// Keeps the ticket of an unfinished migration into a store whose data has moved on, and is now to come back.
    static func setAside(in target: OpenStores) async throws {
        guard case .moved = try await target.storage.fence.state(ifDamaged: nil),
            let earlier = try await MigrationTicket(in: target, as: .target)
        else { return }
        try await earlier.write(to: target, as: .formerTarget(earlier.number))
    }

    /// Where `target` holds this ticket, if it does and no other migration is filling it.
    func place(in target: OpenStores) async throws -> Side? {
        if try await MigrationTicket(in: target, as: .target)?.number == number { return .target }
        guard try await MigrationTicket(in: target, as: .formerTarget(number)) != nil else { return nil }
        return try await target.storage.fence.state() == .incoming ? nil : .formerTarget(number)
    }

    static func remove(from stores: OpenStores, as side: Side) async throws {
        try await stores.storage.store.remove(side.id, expecting: nil)
    }

    private static func hash(_ id: SecretID) -> UInt64 { stableHash("\(id.service)\0\(id.account)") }
}
