#if Postgres
import Keyberth
import KeyberthPluginKit
import Synchronization

/// Where this machine has used a store, so that other tables, or none, do not read as a sign-out.
///
/// The file is only evidence, and a replica may have no folder to write to. So it is kept as well as can be, and the
/// process remembers too.
final class KnownPlaces: Sendable {
    private struct Recorded: Decodable {
        let backend: String
        let url: String?
    }

    private static let capacity: Int = 16

    private let path: String
    private let store: String
    /// Whether there were sign-ins from this machine, which release 1.0.0 noted without their place.
    private let hadSessions: Bool
    private let record: String
    private let filesKey: String
    private let url: String?
    private let last: Mutex<Place?> = Mutex(nil)
    private let isRelocating: Atomic<Bool> = Atomic(false)

    init(_ context: BackendContext) {
        path = "\(context.dataFolder)/\(context.holdsOnlySnapshots ? "postgres-snapshots" : "postgres").places"
        store = context.group
        filesKey = "\(context.keyFolder)/files-postgres.pub"
        (record, url) = ("\(context.dataFolder)/backend.json", context.settings.url)
        hadSessions = !context.holdsOnlySnapshots && (try? FileStatus.of(record)) != nil
    }

    var allowsRelocation: Bool { isRelocating.load(ordering: .relaxed) }

    func allowRelocation() { isRelocating.store(true, ordering: .relaxed) }

    /// Ask before the database is: another process may make the store, and record it, in between.
    func all() -> [Place] { stored() + (last.withLock { $0 }.map { [$0] } ?? []) }

    /// Throws unless it is true that the store does not exist, as the database has just said.
    func checkAbsence(given known: [Place], on connection: Connection) throws {
        let isExpected: Bool = allowsRelocation
        let now: Place? = known.isEmpty || isExpected ? nil : try Place(on: connection, origin: 0)
        if let now, known.contains(where: { $0.explainsAbsence(at: now) }) { return }
        try Schema.checkNotHidden(store, on: connection)
        if let now { throw known.contains { $0.address == now.address } ? replaced : otherDatabase }
        if hadSessions, !isExpected, let variable = connection.address.overruledVariables().first {
            throw StoreError(
                .configuration,
                "PGSERVICE overrules \(variable), as it does for psql, and its database holds nothing of "
                    + "\(PlainText.quoted(store)), which this machine has used. Unset the one that is wrong.")
        }
        // Release 1.0.0 noted no place. An erasure leaves the tables, so this is not one.
        if hadSessions, !isExpected, isRecordedInUse, try !Schema.exists(on: connection) { throw replaced }
    }

    /// Records a store that was found. Throws if the same settings led to other tables, with another store, before.
    func recognize(_ now: Place) throws {
        let before: [Place] = all().filter { $0.address == now.address }
        // A dump that was restored has new tables, and a store that was erased and made again has new keys.
        guard
            before.isEmpty || allowsRelocation
                || before.contains(where: { $0.tables == now.tables || [0, now.origin].contains($0.origin) })
        else { throw replaced }
        last.withLock { last in
            last = now
            let old: [Place] = stored()
            guard !old.contains(now) else { return }
            let kept: [Place] = old.filter { $0.address != now.address }.suffix(Self.capacity - 1) + [now]
            try? AtomicFile.write(kept.flatMap(\.line.utf8), to: path, underLock: false)
        }
    }

    func forget() throws {
        last.withLock { $0 = nil }
        if (try? FileStatus.of(path)) != nil { try Folder.remove(path) }
    }

    private var isRecordedInUse: Bool {
        guard let bytes = try? OpenFile.reading(record)?.read(upTo: 4096),
            let recorded = try? JSONText(parsing: bytes, of: "record").decode(Recorded.self, of: "record")
        else { return false }
        return recorded.backend == "postgres" && recorded.url == url
    }

    private func stored() -> [Place] {
        let bytes: [UInt8] = (try? OpenFile.reading(path)?.read(upTo: 4096)) ?? []
        return String(decoding: bytes, as: UTF8.self).split(separator: "\n").compactMap(Place.init)
    }

    private var replaced: StoreError {
        StoreError(
            .damaged,
            "The PostgreSQL tables that held \(PlainText.quoted(store)) were dropped, emptied or replaced, or another "
                + "server answers at their address. Restore them. To start afresh, delete \(withKey(path, record)), and restart."
        )
    }

    private var otherDatabase: StoreError {
        StoreError(
            .configuration,
            "This machine has used \(PlainText.quoted(store)) in another PostgreSQL database, and this one holds nothing "
                + "of it. Check the url and the PG* variables, or move the data with `keyberth migrate --to CONFIG`. "
                + "To start afresh, delete \(withKey(path)) and restart.")
    }

    /// Before the first unlock, nothing can tell that the private half of the protected files' key is gone.
    private func withKey(_ paths: String...) -> String {
        (paths + ((try? FileStatus.of(filesKey)) == nil ? [] : [filesKey])).joined(separator: " and ")
    }
}
#endif
