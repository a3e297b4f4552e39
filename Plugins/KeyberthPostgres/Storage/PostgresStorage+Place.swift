#if Postgres
import KeyberthSealing

/// No store is called absent, and none is accepted, without asking where this machine has used it.
extension PostgresStorage: RelocatableStorage {
    func header() async throws -> StoredHeader? {
        try await pool.read { [self] connection in
            let known: [Place] = places.all()
            if let header = try header(on: connection) { return header }
            try places.checkAbsence(given: known, on: connection)
            return nil
        }
    }

    func recognize(identity: Int64) async throws {
        try await pool.read { [places] in try places.recognize(Place(on: $0, origin: identity)) }
    }

    func allowRelocation() { places.allowRelocation() }
}
#endif
