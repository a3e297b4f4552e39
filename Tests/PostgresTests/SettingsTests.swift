import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import KeyberthPostgres

@Suite struct SettingsTests {
    /// These are refused when parsed, so nothing is contacted.
    @Test(arguments: [
        "postgresql://u:sesame%zz@db.invalid/d", "postgresql://u:open@sesame@db.invalid/d",
        "postgresql://u:sesame/x@db.invalid/d", "postgresql://u:12/sesame@db.invalid/d",
        "postgresql://u:x@@sesame/d", "host=db.invalid password=open sesame", "sesame",
        "postgresql://u@/d&password=sesame", "postgresql://u@/d;Pwd=sesame", "host=/nowhere;user=u;password=sesame",
        "postgresql://u@/d&password=\u{301}sesame", "postgresql://u:open@sesame@\u{301}db.invalid/d",
    ])
    func aMalformedURLIsRefusedWithoutItsPassword(url: String) throws {
        let error = try #require(throws: StoreError.self) {
            try ServerAddress(url, environment: [:], timeout: .seconds(1))
        }
        #expect(error.code == .configuration && !error.message.contains("sesame"))
    }

    @Test func aRefusedConnectionNamesItsCauseAndNoPassword() async throws {
        let fleet = try await Fleet()
        let home = try TemporaryHome()
        for (change, code, cause): (String, StoreError.Code, String) in [
            ("user=sesame", .configuration, "role"), ("dbname=absent", .configuration, "absent"),
            ("sslmode=perhaps", .configuration, "sslmode"), ("host=\(home.path)", .unreachable, home.path),
        ] {
            let stores = try await fleet.replica(url: "\(fleet.url)&password=sesame&\(change)")
            let error = try #require(await failure { _ = try await stores.sessions.read(ada).get() })
            #expect(error.code == code && error.message.contains(cause) && !error.message.contains("sesame"))
        }
    }

    @Test func aRoleThatMayNotCreateTablesIsToldSo() async throws {
        let fleet = try await Fleet()
        let role = "role\(UInt32.random(in: 0 ... .max))"
        try await fleet.sql("CREATE ROLE \(role) LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        let stores = try await fleet.replica(url: "\(fleet.url)&user=\(role)")
        #expect(await failure { try await stores.sessions.save(session("1"), for: ada) }?.code == .configuration)
        try await fleet.sql("CREATE SCHEMA AUTHORIZATION \(role)")
        try await stores.sessions.save(session("1"), for: ada)
        #expect(try await fleet.sql("SELECT count(*) FROM \(role).keyberth_rows") == "2")
    }

    @Test func badSettingsAreRefusedAtOpening() async throws {
        let fleet = try await Fleet()
        #expect(await failure { _ = try await fleet.replica(poolSize: 0) }?.message.contains("poolSize") == true)
        #expect(await failure { _ = try await fleet.replica(url: "") }?.message.contains("needs a url") == true)
        for (name, value) in ["poolMode": "statement", "schema": ""] {
            #expect(
                await failure { _ = try await fleet.replica(options: [name: value]) }?.message.contains(name) == true)
        }
    }

    @Test func commitsAreDurableWhateverTheDatabaseDefaultsTo() async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica(url: "\(fleet.url)&options=-csynchronous_commit%3Doff")
        let setting = try await PostgresStorage(stores.context).pool.read {
            try $0.run(Query("SELECT current_setting('synchronous_commit')")).bytes(0, 0)
        }
        #expect(setting == Array("on".utf8))
        withExtendedLifetime(fleet) {}
    }

    @Test(arguments: [Duration.seconds(Int.max), .seconds(Int.min), .zero, .seconds(-1), .nanoseconds(1)])
    func noTimeOutCrashes(timeout: Duration) async throws {
        let fleet = try await Fleet()
        let stores = try await fleet.replica()
        try await stores.sessions.save(session("1"), for: ada)
        var configuration = stores.configuration
        configuration.timeout = timeout
        configuration.sessions.url = "\(fleet.url)&connect_timeout=2147483647"
        let storage = try PostgresStorage(BackendContext(configuration, settings: configuration.sessions, plugins: []))
        let errors = [
            await failure { _ = try await storage.header() },
            await failure { try await storage.locks.lock("any", waiting: timeout)?.release() },
            await failure { try await storage.erase() },
        ]
        #expect(errors.allSatisfy { $0 == nil || (timeout < .seconds(1) && $0?.code == .timedOut) }, "\(errors)")
    }

    @Test func onlyThisBackendNeedsLibpqAndItsAbsenceIsNamed() async throws {
        let fleet = try await Fleet()
        let (replica, local) = (try fleet.machine(), try Sandbox())
        let folder = Folder.parent(of: try local.write("", to: "libraries/libpq.so.5"))
        for sandbox in [replica, local] { sandbox.setEnvironment(["LD_LIBRARY_PATH": folder]) }
        #expect(try await local.keyberth("secret", "set", "pin", input: "1").status == 0)
        let refusal = try await replica.keyberth("token", "ada")
        #expect(refusal.status == 2 && refusal.errors.contains("libpq5"), "\(refusal.errors)")
    }
}
