import Foundation
import Keyberth
import KeyberthHarness
import KeyberthServer
import KeyberthTestSupport
import Testing

@Suite struct DeploymentTests {
    @Test(
        arguments: [
            (false, [:]), (true, ["HOME": "/"]), (false, ["HOME": "/dev/null"]),
            (true, ["HOME": "/nonexistent", "KEYBERTH_SNAPSHOTS_BACKEND": ""]),
        ] as [(Bool, [String: String])])
    func aReadOnlyContainerNeedsOnlyVariablesAndAKey(isPooled: Bool, variables: [String: String]) async throws {
        let fleet = try await Deployment(isPooled: isPooled)
        let container = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--die-with-parent"]

        @discardableResult
        func keyberth(_ arguments: String..., input: String = "", status: Int32 = 0) async throws -> String {
            let outcome = try await fleet.start(container + [Products.command] + arguments, variables, input: input)
                .wait()
            #expect(outcome.status == status, "\(arguments): \(outcome.output) \(outcome.errors)")
            return outcome.output + outcome.errors
        }

        try await keyberth("login", "ada", input: #"{"access_token": "a-1"}"#)
        try await keyberth("secret", "set", "api", input: "s-1")
        try await keyberth("rekey")
        #expect(try await [keyberth("token", "ada"), keyberth("secret", "get", "api")] == ["a-1\n", "s-1"])
        let hasSnapshots = variables["KEYBERTH_SNAPSHOTS_BACKEND"] == nil
        try await keyberth("snapshot", "publish", "w", "--account", "ada", input: "1", status: hasSnapshots ? 0 : 1)
        #expect(try await keyberth("logout", "ada") == "")
        if hasSnapshots { #expect(try await keyberth("snapshot", "get", "w").contains("signedOut")) }
        try await keyberth("token", "ada", status: 3)
        #expect(try await keyberth("events", "--once").split(separator: "\n").count == 2)
        try await keyberth("doctor")
        #expect(try await keyberth("lock", status: 1).contains("did not reach"))

        let program = try await fleet.start(container + [Products.worker, "shop"], variables).wait()
        #expect(program.output == "1 1\ntrue\n", "\(program.errors)")
    }

    @Test func aMigrationAfterAKeyChangeFindsItsSource() async throws {
        let (fleet, machine) = (try await Deployment(), try Sandbox())
        try await fleet.open(machine.environment).sessions.save(tokens("1"), for: ada)
        try await fleet.open(machine.environment.merging(fleet.bothKeys) { $1 }).rekey()
        let edited = try machine.configuration()
        #expect(try await Stores.migrate(from: edited, to: edited, plugins: Backend.plugins).sessions == 1)
    }

    @Test func libpqsOwnVariablesCanNameTheServer() async throws {
        let fleet = try await Deployment()
        try await fleet.open().sessions.save(tokens("1"), for: ada)
        let variables = [
            "KEYBERTH_SESSIONS_URL": "", "PGHOST": "\(fleet.server.home.path)/run", "PGUSER": "keyberth",
            "PGDATABASE": try await fleet.query("SELECT current_database()"), "KEYBERTH_SESSIONS_OPTIONS": "poolSize=2",
        ]
        #expect(try await fleet.open(variables).sessions.read(ada).get() == tokens("1"))
    }

    @Test(
        arguments: [
            "KEYBERTH_SESSIONS_KEY_FILE": String(repeating: "7c", count: 32), "KEYBERTH_SESSIONS_OPTIONS": "7c7c",
            "KEYBERTH_TIMEOUT_SECONDS": "7c7c", "KEYBERTH_SNAPSHOTS_PROTECTION": "E",
            "KEYBERTH_OAUTH_CLIENT_ID": "7c7c",
        ].map { ($0.key, $0.value) })
    func aBadVariableIsNamedAndNotShown(name: String, value: String) {
        let error = #expect(throws: StoreError.self) {
            try StoreConfiguration.load(app: "a", environment: [name: value])
        }
        #expect(error?.code == .configuration && error?.message.contains(name) == true)
        #expect(error?.message.contains("7c7c") == false)
    }

    @Test func aLocalBackendStillNeedsAHome() async throws {
        let configuration = try StoreConfiguration.load(app: "a", environment: [:])
        #expect(await code { try await Stores.open(configuration, plugins: Backend.plugins) } == .configuration)
    }

    @Test(arguments: [false, true]) func theKeyChangesUnderRunningReplicas(afterUnfinishedRekey: Bool) async throws {
        let fleet = try await Deployment()
        let old = try await fleet.open()
        let cookie = try await old.web().begin(Cart())
        try await old.sessions.save(tokens("1"), for: ada)
        if afterUnfinishedRekey {
            _ = await Task { try await old.rekey { _ in withUnsafeCurrentTask { $0?.cancel() } } }.result
            #expect(await old.examine().contains { $0.message == "A rekey is unfinished." })
        }
        let replica = try await fleet.open(fleet.bothKeys)
        try await replica.web().update(cookie) { $0.items = ["boots"] }
        #expect(try await old.web().read(cookie).get()?.content.items == ["boots"])
        #expect(await replica.examine().contains { $0.message.contains("previous key still opens") })

        #expect(try await fleet.start([Products.command, "rekey"], fleet.bothKeys).wait().status == 0)

        let new = try await fleet.open(["KEYBERTH_SESSIONS_KEY_FILE": fleet.newKey])
        for stores in [replica, new] {
            #expect(try await stores.web().read(cookie) != .missing)
            #expect(try await stores.sessions.read(ada).get() == tokens("1"))
            #expect(try await stores.news() == ["signedIn ada"])
        }
        #expect(await replica.examine().contains { $0.message.contains("previous key no longer opens") })
        #expect(await code { try await old.web().read(cookie) } == .wrongKey)
        #expect(await code { try await fleet.open().sessions.read(ada) } == .wrongKey)
    }
}
