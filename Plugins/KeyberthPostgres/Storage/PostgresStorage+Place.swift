#if Postgres
import KeyberthSealing

/// No store is called absent, and none is accepted, without asking where this machine has used it.
extension PostgresStorage {
    func header() async throws -> StoredHeader? {
        try await pool.read { [self] connection in
            let known: [Place] = places.all()
            if let header = try header(on: connection) { return header }
            try places.checkAbsence(given: known, on: connection)
            return nil
        }
    }

    func recognize(origin: Int64) async throws {
        try await pool.read { [places] in try places.recognize(Place(on: $0, origin: origin)) }
    }

    func allowRelocation() { places.allowRelocation() }

    func finishRelocation() async throws {
        if try await header() == nil { try await recognize(origin: 0) }
    }
}
#endif
