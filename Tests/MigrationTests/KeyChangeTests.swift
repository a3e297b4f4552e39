import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct KeyChangeTests {
    @Test(arguments: [Backend.vault, .postgres], [false, true])
    func aRefreshUnderWayIsSavedBeforeTheKeyChanges(_ backend: Backend, byRecovery: Bool) async throws {
        let server = try TokenServer()
        let running = try await backend.start(more: server.configuration())
        let sandbox = running.sandbox
        try await sandbox.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        let stores = try await running.open()
        let code = try await stores.addRecoveryCode().code
        var target = stores.configuration
        target.sessions.keyFile = try sandbox.write(String(repeating: "6b", count: 32), to: "next.key")

        server.hold("ada")
        let refreshing = try sandbox.start(["token", "ada"])
        try await waitUntil("the refresh") { server.refreshes.count == 1 }
        let change = Task { [target] in
            if byRecovery {
                try await Stores.open(target, plugins: Backend.plugins).recover(with: code)
            } else {
                try await Stores.migrate(from: stores.configuration, to: target, plugins: Backend.plugins)
            }
        }
        // Had the key changed, this would throw.
        try await waitUntil("the change to wait") { try await stores.storage.fence.state() == .frozen }
        server.release()
        #expect(try await refreshing.wait().output == "access-ada-1\n")
        try await change.value

        let changed = try await Stores.open(target, plugins: Backend.plugins)
        #expect(try await changed.sessions.read(ada).get()?.refreshToken == Secret("refresh-ada-1"))
        #expect(try await changed.storage.fence.state() == nil)
        #expect(await failure { _ = try await running.open().sessions.read(ada) }?.code == .wrongKey)
    }

    @Test func soIsOneWhoseKeyFileIsLost() async throws {
        let server = try TokenServer()
        let running = try await Backend.vault.start(more: server.configuration())
        let sandbox = running.sandbox
        try await sandbox.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        let code = try await running.open().addRecoveryCode().code
        var target = try sandbox.configuration()
        target.sessions.key = "passphrase"

        server.hold("ada")
        let refreshing = try sandbox.start(["token", "ada"])
        try await waitUntil("the refresh") { server.refreshes.count == 1 }
        try FileManager.default.removeItem(atPath: "\(sandbox.keyFolder)/vault.key")
        let changed = try await Stores.open(target, plugins: Backend.plugins)
        let change = Task { try await changed.recover(with: code, passphrase: Secret(Backend.passphrase)) }
        // A slow server.
        try await Task.sleep(for: .seconds(2))
        server.release()
        #expect(try await refreshing.wait().output == "access-ada-1\n")
        _ = try await change.value
        #expect(try await changed.sessions.read(ada).get()?.refreshToken == Secret("refresh-ada-1"))
    }

    @Test func aReplicaThatKeepsRunningStartsNoRefreshDuringTheRekey() async throws {
        let running = try await Backend.postgres.start()
        let replica = try running.replica()
        let stores = try await replica.open()
        try await stores.sessions.save(session("ada"), for: ada)
        let code = try await stores.addRecoveryCode().code
        var target = try running.sandbox.configuration()
        target.sessions.keyFile = try running.sandbox.write(String(repeating: "6b", count: 32), to: "next.key")
        let (rekeying, goOn) = (AsyncStream<Void>.makeStream(), DispatchSemaphore(value: 0))
        let change = Task { [target] in
            defer { rekeying.continuation.finish() }
            try await Stores.open(target, plugins: Backend.plugins).recover(with: code) { _ in
                rekeying.continuation.finish()
                goOn.wait()
                goOn.signal()
            }
        }
        for await _ in rekeying.stream {}
        let state = try? await stores.storage.fence.state()
        goOn.signal()
        try await change.value
        #expect(state == .frozen)
    }

    @Test func aSeparateSnapshotStoreChangesItsKeyTooAndNoSnapshotIsLeftBehind() async throws {
        let home = try await Household()
        var source = try home.load(await home.file("vault"))
        source.snapshots = try home.load(await home.file("postgres")).sessions
        source.sessions.keyFile = source.snapshots.keyFile
        let stores = try await Stores.open(source, plugins: Backend.plugins)
        try await stores.sessions.save(session("ada"), for: ada)
        try await stores.snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
        var target = source
        target.sessions.keyFile = try home.sandbox.write(String(repeating: "6b", count: 32), to: "next.key")
        target.snapshots = BackendSettings(backend: "preferences")
        #expect(
            await failure { try await Stores.migrate(from: source, to: target, plugins: Backend.plugins) }?.code
                == .configuration)
        target.snapshots = source.snapshots
        target.snapshots.keyFile = target.sessions.keyFile
        try await Stores.migrate(from: source, to: target, plugins: Backend.plugins)
        let changed = try await Stores.open(target, plugins: Backend.plugins)
        #expect(try await changed.snapshots.read(WidgetID("today")).get()?.decode(Int.self) == 1)
    }

    @Test(arguments: ["vault", "postgres"]) func aSourceThatIsNotInUseIsRefused(target backend: String) async throws {
        let home = try await Household(withKeyring: true)
        try await home.open(await home.file("secret-service")).sessions.save(session("ada"), for: ada)
        let key = try home.sandbox.write(String(repeating: "6b", count: 32), to: "next.key")
        let target = try await home.file(backend, with: backend == "vault" ? #""keyFile": "\#(key)""# : "")
        #expect(await failure { try await home.migrate(await home.file("vault"), to: target) }?.code == .configuration)
        #expect(await failure { _ = try await home.open(target) }?.code == .configuration)
    }

    @Test func aVaultWhoseDataHasMovedKeepsItsKey() async throws {
        let home = try await Household()
        let (source, target) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await home.migrate(source, to: target)
        let key = try home.sandbox.write(String(repeating: "6b", count: 32), to: "next.key")
        let rekeyed = try await home.file("vault", with: #""keyFile": "\#(key)""#)
        #expect(await failure { try await home.migrate(source, to: rekeyed) }?.code == .migrated)
        try await home.migrate(target, to: source)
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
    }

    @Test(arguments: [false, true]) func twoSchemasOfOneDatabaseAreRefusedByName(withNewKey: Bool) async throws {
        let home = try await Household()
        let source = try home.load(await home.file("postgres"))
        let stores = try await Stores.open(source, plugins: Backend.plugins)
        try await stores.sessions.save(session("ada"), for: ada)
        _ = try await PrivatePostgres.shared().query("CREATE SCHEMA other", at: #require(source.sessions.url))
        var target = source
        target.sessions.options["schema"] = "other"
        if withNewKey {
            target.sessions.keyFile = try home.sandbox.write(String(repeating: "6b", count: 32), to: "next")
        }
        let error = await failure { try await Stores.migrate(from: source, to: target, plugins: Backend.plugins) }
        #expect(error?.message.contains("schemas") == true)
        #expect(try await stores.sessions.read(ada) == .value(session("ada")))
    }

    @Test(arguments: ["file", "passphrase"]) func aDatabaseAtANewAddressCanBeRecovered(to key: String) async throws {
        let home = try await Household()
        let stores = try await home.open(home.file("postgres"))
        try await stores.sessions.save(session("ada"), for: ada)
        let code = try await stores.addRecoveryCode().code
        var target = stores.configuration
        let url = try #require(target.sessions.url)
        target.sessions.url = url + (url.contains("://") ? (url.contains("?") ? "&" : "?") : " ") + "connect_timeout=59"
        target.sessions.key = key
        target.sessions.keyFile =
            key == "file" ? try home.sandbox.write(String(repeating: "6b", count: 32), to: "fleet.key") : nil
        let moved = try await Stores.open(target, plugins: Backend.plugins)
        #expect(await failure { _ = try await moved.sessions.read(ada).get() } != nil)
        try await moved.recover(with: code, passphrase: key == "file" ? nil : Secret(Backend.passphrase))
        #expect(try await Stores.open(target, plugins: Backend.plugins).sessions.read(ada) == .value(session("ada")))
    }

    @Test func oneDatabaseWithAPassphraseMovesToAnother() async throws {
        let home = try await Household()
        var sides = [try home.load(try await home.file("postgres")), try home.load(try await home.file("postgres"))]
        for side in sides.indices { (sides[side].sessions.key, sides[side].sessions.keyFile) = ("passphrase", nil) }
        let (stores, phrase) = (try await Stores.open(sides[0], plugins: Backend.plugins), Secret(Backend.passphrase))
        _ = try await stores.initialize(passphrase: phrase)
        try await stores.sessions.save(session("ada"), for: ada)
        let options = MigrationOptions(sourcePassphrase: phrase, targetPassphrase: phrase)
        #expect(
            try await Stores.migrate(from: sides[0], to: sides[1], plugins: Backend.plugins, options: options).sessions
                == 1)
        #expect(try await Stores.open(sides[1], plugins: Backend.plugins).sessions.read(ada) == .value(session("ada")))
    }

    @Test func aLeftoverURLDoesNotStopAVaultsChangeOfKey() async throws {
        let home = try await Household()
        let key = try home.sandbox.write(String(repeating: "7c", count: 32), to: "new.key")
        let (source, target) = (
            try await home.file("vault", with: #""url": "dbname=walks""#),
            try await home.file("vault", with: #""keyFile": "\#(key)""#)
        )
        try await home.open(source).sessions.save(session("ada"), for: ada)
        try await home.migrate(source, to: target)
        #expect(try await home.open(target).sessions.read(ada) == .value(session("ada")))
    }

    @Test(arguments: [true, false]) func aRekeyWaitsForAMachineThatItWillLock(isUnlockedHere: Bool) async throws {
        let server = try TokenServer()
        let (home, other) = (try await Household(), try await Household())
        let url = try await PrivatePostgres.shared().makeDatabase()
        for machine in [home, other] {
            try machine.sandbox.configure(
                sessions: #"{"backend": "postgres", "url": "\#(url)", "key": "passphrase"}"#,
                more: server.configuration())
        }
        let phrase = Secret(Backend.passphrase)
        let there = try await Stores.open(other.sandbox.configuration(), plugins: Backend.plugins)
        try await there.initialize(passphrase: phrase)
        try await other.sandbox.keyberth("login", "ada", input: TokenServer.response("ada", lifetime: 0))
        let here = try await Stores.open(home.sandbox.configuration(), plugins: Backend.plugins)
        if isUnlockedHere { try await here.unlock(UnlockRequest(passphrase: phrase)) }

        server.hold("ada")
        let refreshing = try other.sandbox.start(["token", "ada"])
        try await waitUntil("the refresh") { server.refreshes.count == 1 }
        let rekey = Task { try await here.rekey(passphrase: phrase) }
        try await waitUntil("the rekey to wait") { try await there.storage.fence.state() == .frozen }
        server.release()
        #expect(try await refreshing.wait().output == "access-ada-1\n")
        _ = try await rekey.value
        try await there.unlock(UnlockRequest(passphrase: phrase))
        #expect(try await there.sessions.read(ada).get()?.refreshToken == Secret("refresh-ada-1"))
        try await there.sessions.save(session("bob"), for: bob)
    }

    @Test func aRecoveryCodeFinishesNoRekeyThatLocksOtherMachines() async throws {
        let sandbox = try Sandbox()
        let url = try await PrivatePostgres.shared().makeDatabase()
        try sandbox.configure(sessions: #"{"backend": "postgres", "url": "\#(url)", "key": "passphrase"}"#)
        let (stores, phrase) = (
            try await Stores.open(sandbox.configuration(), plugins: Backend.plugins), Secret(Backend.passphrase)
        )
        try await stores.initialize(passphrase: phrase)
        try await stores.sessions.save(session("ada"), for: ada)
        #expect(try await sandbox.startWorker("rekey-and-die", Backend.passphrase).wait().status == 137)
        let refusal = await failure { _ = try await stores.addRecoveryCode(passphrase: phrase) }
        #expect(refusal?.message.contains("keyberth rekey") == true)
        try await stores.rekey(passphrase: phrase)
        _ = try await stores.addRecoveryCode(passphrase: phrase)
        try await stores.sessions.save(session("bob"), for: bob)
        #expect(try await stores.sessions.accounts() == [ada, bob])
    }
}
