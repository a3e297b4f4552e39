import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct PlaceTests {
    private static let tables = "keyberth_schema, keyberth_stores, keyberth_rows, keyberth_staged"

    @Test(arguments: [
        "", "GRANT USAGE ON SCHEMA apart TO ROLE_", "GRANT ALL ON ALL TABLES IN SCHEMA apart TO ROLE_",
        "GRANT ALL ON SCHEMA apart, public TO ROLE_; GRANT ALL ON ALL TABLES IN SCHEMA apart TO ROLE_",
    ])
    func tablesThatARoleCannotSeeAreNamed(grant: String) async throws {
        let fleet = try await Fleet()
        let role = "role\(UInt32.random(in: 0 ... .max))"
        try await fleet.sql("CREATE SCHEMA apart; CREATE ROLE \(role) LOGIN")
        try await fleet.replica(options: ["schema": "apart"]).sessions.save(session("1"), for: ada)
        try await fleet.sql(grant.replacing("ROLE_", with: role))
        let blind = try await fleet.replica(url: "\(fleet.url)&user=\(role)")
        for error in [
            await failure { _ = try await blind.sessions.read(ada) },
            await failure { try await blind.sessions.save(session("2"), for: ada) },
            await failure { _ = try await blind.storage.journal.lock("turn", waiting: .zero) },
            await failure { try await Stores.erase(blind.configuration, plugins: Backend.plugins) },
        ] {
            #expect(error?.code == .configuration && error?.message.contains("\"apart\"") == true)
        }
        try await fleet.sql(
            "GRANT USAGE ON SCHEMA apart TO \(role); GRANT ALL ON ALL TABLES IN SCHEMA apart TO \(role)")
        let told = try await fleet.replica(url: "\(fleet.url)&user=\(role)", options: ["schema": "apart"])
        #expect(try await told.sessions.read(ada) == .value(session("1")))
    }

    @Test func anotherAppCanStartInAnotherSchemaAndHidesNothing() async throws {
        let fleet = try await Fleet()
        try await fleet.sql("CREATE SCHEMA apart")
        try await fleet.replica(options: ["schema": "apart"]).sessions.save(session("1"), for: ada)
        try await fleet.replica(app: "other").sessions.save(session("2"), for: ada)
        for options in [[:], ["schema": "absent"]] {
            let error = await failure { _ = try await fleet.replica(options: options).sessions.read(ada) }
            #expect(error?.code == .configuration)
        }
    }

    @Test func rowsThatAPolicyHidesAreNotMissing() async throws {
        let fleet = try await Fleet()
        let role = "role\(UInt32.random(in: 0 ... .max))"
        try await fleet.replica().sessions.save(session("1"), for: ada)
        try await fleet.sql(
            """
            CREATE ROLE \(role) LOGIN; GRANT ALL ON \(Self.tables) TO \(role);
            ALTER TABLE keyberth_rows ENABLE ROW LEVEL SECURITY
            """)
        let error = await failure { _ = try await fleet.replica(url: "\(fleet.url)&user=\(role)").sessions.read(ada) }
        #expect(error?.code == .configuration && error?.message.contains("row-level") == true)
    }

    @Test(arguments: [
        ("DROP TABLE", false), ("DROP TABLE", true), ("TRUNCATE keyberth_stores, keyberth_rows --", false),
    ])
    func lostTablesAreDamageUntilThisMachineErases(loss: String, isMadeAgain: Bool) async throws {
        let (fleet, home) = (try await Fleet(), try Sandbox())
        let running = try await fleet.replica(in: home)
        try await running.sessions.save(session("1"), for: ada)
        try await fleet.sql("\(loss) \(Self.tables)")
        if isMadeAgain { try await fleet.replica().sessions.save(session("2"), for: AccountID("bob")) }
        for stores in [running, running, try await fleet.replica(in: home)] {
            #expect(await failure { _ = try await stores.sessions.read(ada) }?.code == .damaged)
            #expect(await failure { try await stores.secrets.save(Secret("1"), for: item("pin")) }?.code == .damaged)
        }
        try await Stores.erase(running.configuration, plugins: Backend.plugins)
        try await fleet.replica(in: home).sessions.save(session("3"), for: ada)
    }

    @Test(arguments: [
        "UPDATE keyberth_rows SET details = '' WHERE kind = 2", "DELETE FROM keyberth_rows WHERE kind = 3",
    ])
    func aDamagedSessionKeepsItsLocalSnapshot(damage: String) async throws {
        let fleet = try await Fleet()
        let machine = try fleet.machine()
        try await machine.keyberth("login", "ada", input: TokenServer.response("ada"))
        try await machine.keyberth("snapshot", "publish", "today", "--account", "ada", input: "[1]")
        try await fleet.sql(damage)
        let stores = try await machine.open()
        _ = try await SessionManager(stores: stores).finishPendingWork()
        #expect(await failure { _ = try await stores.sessions.read(ada) }?.code == .damaged)
        #expect(try await stores.snapshots.read(WidgetID("today")).get()?.state == .signedIn)
    }

    @Test(arguments: [
        "UPDATE keyberth_rows SET service = set_bit(service, 0, 1 - get_bit(service, 0)) WHERE kind = 2",
        "UPDATE keyberth_rows SET id = set_bit(id, 0, 1 - get_bit(id, 0)) WHERE kind = 2",
        "UPDATE keyberth_rows SET details = '' WHERE kind = 2", "DELETE FROM keyberth_rows WHERE kind = 2",
    ])
    func aSessionWhoseRecordIsNotFoundKeepsItsLocalSnapshotUntilItEnds(damage: String) async throws {
        let fleet = try await Fleet()
        let (machine, other) = (try fleet.machine(), try fleet.machine())
        try await machine.keyberth("login", "ada", input: TokenServer.response("ada"))
        try await machine.keyberth("snapshot", "publish", "today", "--account", "ada", input: "[1]")
        try await fleet.sql(damage)
        #expect(try await machine.keyberth("snapshot", "get", "today").output.contains("signedIn"))
        #expect(try await other.keyberth("logout", "ada").status == 0)
        #expect(try await machine.keyberth("snapshot", "get", "today").output.contains("signedOut"))
    }

    @Test(arguments: ["UPDATE keyberth_rows SET details = ''", "DELETE FROM keyberth_rows"])
    func aSessionWhoseRecordIsNotFoundKeepsASnapshotThatMoves(damage: String) async throws {
        let fleet = try await Fleet()
        let machine = try fleet.machine()
        try await machine.keyberth("login", "ada", input: TokenServer.response("ada"))
        try await machine.keyberth("snapshot", "publish", "today", "--account", "ada", input: "[1]")
        try await fleet.sql("\(damage) WHERE kind = 2")
        let target = try machine.write(
            #"{"app": "\#(Sandbox.app)", "sessions": {"backend": "vault"}, "snapshots": {"backend": "vault"}}"#,
            to: "target.json")
        #expect(try await machine.keyberth("migrate", "--to", target).status == 0)
        #expect(try await machine.keyberth("--config", target, "token", "ada").status == 6)
        #expect(try await machine.keyberth("--config", target, "snapshot", "get", "today").output.contains("signedIn"))
        #expect(try await machine.keyberth("--config", target, "logout", "ada").status == 0)
        #expect(try await machine.keyberth("--config", target, "snapshot", "get", "today").output.contains("signedOut"))
    }

    @Test func anErasureOnAnotherReplicaIsASignOut() async throws {
        let (fleet, home) = (try await Fleet(), try Sandbox())
        let running = try await fleet.replica(in: home)
        try await running.sessions.save(session("1"), for: ada)
        try await Stores.erase(fleet.replica().configuration, plugins: Backend.plugins)
        for stores in [running, try await fleet.replica(in: home)] {
            #expect(try await stores.sessions.read(ada) == .missing)
        }
        try await fleet.replica().sessions.save(session("2"), for: ada)
        #expect(try await running.sessions.read(ada) == .value(session("2")))
    }

    @Test func aRestoredDumpIsTheSameStoreEvenAfterARekey() async throws {
        let (fleet, home) = (try await Fleet(), try Sandbox())
        try await fleet.replica(in: home).sessions.save(session("1"), for: ada)
        try await fleet.sql("DROP TABLE \(Self.tables);\n\(fleet.server.dump(fleet.url))")
        try await fleet.replica().rekey()
        #expect(try await fleet.replica(in: home).sessions.read(ada) == .value(session("1")))
    }

    @Test func anEmptyDatabaseIsRefusedUntilTheDataIsMigratedThere() async throws {
        let (fleet, empty, home) = (try await Fleet(), try await Fleet(), try Sandbox())
        let source = try await fleet.replica(in: home)
        try await source.sessions.save(session("1"), for: ada)
        let error = await failure { _ = try await empty.replica(in: home).sessions.read(ada) }
        var target = source.configuration
        target.sessions.url = empty.url
        #expect(error?.code == .configuration && error?.message.contains("migrate") == true)
        try await Stores.migrate(from: source.configuration, to: target, plugins: Backend.plugins)
        #expect(try await empty.replica(in: home).sessions.read(ada) == .value(session("1")))
    }

    @Test func tablesThatOnlyTheFirstReleaseHadSeenAreMissedToo() async throws {
        let (fleet, home) = (try await Fleet(), try Sandbox())
        try home.write(#"{"backend": "postgres", "url": "\#(fleet.url)"}"#, to: "\(home.dataFolder)/backend.json")
        // It takes a lease before it reads anything.
        #expect(await failure { try await fleet.replica(in: home).rekey() }?.code == .damaged)
        #expect(await failure { _ = try await fleet.replica(in: home).sessions.read(ada) }?.code == .damaged)
    }

    @Test func snapshotsCanStartInADatabaseOfTheirOwn() async throws {
        let (fleet, other) = (try await Fleet(), try await Fleet())
        let stores = try await fleet.replica()
        try await stores.sessions.save(session("1"), for: ada)
        var configuration = stores.configuration
        configuration.snapshots = configuration.sessions
        configuration.snapshots.url = other.url
        let snapshots = try await Stores.open(configuration, plugins: Backend.plugins).snapshots
        try await snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
        #expect(try await other.sql("SELECT count(*) FROM keyberth_rows") == "1")
        withExtendedLifetime(fleet) {}
    }

    @Test func theEnvironmentChoosesTheDatabaseThatPsqlWould() async throws {
        let (fleet, other) = (try await Fleet(), try await Fleet())
        try await fleet.replica().sessions.save(session("1"), for: ada)
        let name = "SELECT current_database()"
        let (right, wrong) = (try await fleet.sql(name), try await other.sql(name))
        let server = fleet.url.replacing(right, with: "")
        let (machine, upgraded) = (try fleet.machine(url: server), try fleet.machine(url: server))
        let file = try machine.write("[right]\ndbname=\(right)\n[wrong]\ndbname=\(wrong)\n", to: "services")
        machine.setEnvironment(["PGSERVICEFILE": file, "PGSERVICE": "right", "PGDATABASE": wrong])
        #expect(try await machine.keyberth("token", "ada").output == "access-1\n")
        machine.setEnvironment(["PGSERVICE": "absent"])
        #expect(try await machine.keyberth("token", "ada").status == 2)

        // Release 1.0.0 let PGDATABASE win, and recorded no place.
        try upgraded.write(#"{"backend": "postgres"}"#, to: "\(upgraded.dataFolder)/backend.json")
        upgraded.setEnvironment(["PGSERVICEFILE": file, "PGSERVICE": "wrong", "PGDATABASE": right])
        let refusal = try await upgraded.keyberth("token", "ada")
        #expect(refusal.status == 2 && refusal.errors.contains("PGDATABASE"), "\(refusal.errors)")
    }
}
