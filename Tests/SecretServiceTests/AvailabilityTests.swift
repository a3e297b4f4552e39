#if SecretService
import Foundation
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct AvailabilityTests {
    @Test func aKeyringThatRestartsLockedIsUnavailableAndThenGivesTheSession() async throws {
        let desktop = try await Desktop()
        let (ada, session) = (try AccountID("ada"), AuthSession(accessToken: Secret("a-1")))
        try await desktop.stores.sessions.save(session, for: ada)
        #expect(try await desktop.stores.sessions.read(ada) == .value(session))
        try await desktop.keyring.restart(locked: true)
        #expect(try await desktop.stores.sessions.read(ada) == .temporarilyUnavailable(.locked))
        #expect(try await desktop.store.show("never written") == "<locked>")
        try await desktop.keyring.unlock()
        #expect(try await desktop.stores.sessions.read(ada) == .value(session))
    }

    @Test(arguments: ProviderKind.allCases)
    func lockedIsNeverMissingAndNothingIsCreated(_ kind: ProviderKind) async throws {
        let desktop = try await Desktop(kind)
        try await desktop.store.put("kept", "a")
        #expect(try await desktop.store.show("a") == "kept")
        let before = try await desktop.paths().sorted()
        try await desktop.provider.lock()
        for store in [desktop.store, try await desktop.open()] {
            #expect(try await store.show("a") == "<locked>")
            #expect(try await store.show("b") == "<locked>")
            #expect(try await store.lockState() == .locked)
            #expect(await failure { try await store.accounts() }?.code == .locked)
            #expect(await failure { try await store.put("new", "a", expecting: .absent) }?.code == .locked)
            #expect(await failure { try await store.put("new", "b") }?.message.contains("--prompt") == true)
        }
        try await desktop.provider.unlock()
        #expect(try await desktop.store.show("a") == "kept")
        #expect(try await desktop.paths().sorted() == before)
    }

    @Test func aProviderThatStopsAnsweringTimesOutAndHoldsUpNoOtherTask() async throws {
        let desktop = try await Desktop()
        let hasty = try await desktop.open(timeout: .seconds(1))
        try await waitUntil("a write") { await failure { try await hasty.put("kept", "a") } == nil }
        desktop.keyring.pause()
        // More calls than the cooperative pool has threads. If they blocked, nothing below would run.
        let patient = (0..<64).map { _ in Task { try await desktop.store.show("a") } }
        async let write = failure { try await hasty.put("late", "b") }
        async let unconnected = desktop.open(timeout: .milliseconds(200)).show("a")
        #expect(try await hasty.show("a") == "<timedOut>")
        #expect(try await unconnected == "<timedOut>")
        let error = await write
        #expect(error?.code == .timedOut && error?.message.contains("may or may not") == true)
        patient[0].cancel()
        await #expect(throws: CancellationError.self) { try await patient[0].value }
        desktop.keyring.resume()
        for task in patient.dropFirst() { #expect(try await task.value == "kept") }
        try await waitUntil("a read") { try await hasty.show("a") == "kept" }
    }

    /// gnome-keyring can abort if a session is opened before it has answered another call.
    @Test func noSessionIsOpenedBeforeAnotherCallIsAnswered() async throws {
        let desktop = try await Desktop()
        let monitor = try ChildProcess(["dbus-monitor", "--session"], environment: desktop.sandbox.environment)
        defer { monitor.kill() }
        try await waitUntil("the monitor to listen") { monitor.output.contains("member=NameLost") }
        #expect(try await desktop.open().show("a") == "<missing>")
        try await waitUntil("the monitor to see the session") { monitor.output.contains("member=OpenSession") }
        let before = monitor.output.split(separator: "\n").prefix { !$0.contains("member=OpenSession") }
        let first = try #require(before.first { $0.contains("path=/org/freedesktop/secrets") })
        let call = try #require(first.firstMatch(of: /sender=(\S+) .* serial=(\d+) .*member=ReadAlias/))
        #expect(before.contains { $0.contains("destination=\(call.1) ") && $0.hasSuffix("reply_serial=\(call.2)") })
    }

    @Test func aBusThatStopsAnsweringTimesOut() async throws {
        let desktop = try await Desktop()
        desktop.keyring.bus.pause()
        let hasty = try await desktop.open(timeout: .milliseconds(500))
        #expect(try await hasty.show("a") == "<timedOut>")
        desktop.keyring.bus.resume()
        try await waitUntil("a read") { try await hasty.show("a") == "<missing>" }
    }

    @Test func theSameStoreWorksAfterTheProviderOrTheBusRestarts() async throws {
        let desktop = try await Desktop()
        try await desktop.store.put("1", "a")
        try await desktop.keyring.restart(locked: false)
        #expect(try await desktop.store.show("a") == "1")
        desktop.keyring.stop()
        #expect(try await desktop.store.show("a") == "<unreachable>")
        try await desktop.keyring.restart(locked: false)
        try await desktop.store.put("2", "a")
        desktop.keyring.bus.stop()
        #expect(try await desktop.store.show("a") == "<unreachable>")
        try await desktop.keyring.restartBus()
        #expect(try await desktop.store.show("a") == "2")
    }

    @Test(arguments: [nil, "autolaunch:", "unix:path=HOME/gone", "unix:nonsense"])
    func noBusIsUnreachable(_ address: String?) async throws {
        let home = try TemporaryHome()
        var environment = home.environment
        environment["DBUS_SESSION_BUS_ADDRESS"] = address?.replacingOccurrences(of: "HOME", with: home.path)
        let store = try await openStore(environment: environment)
        #expect(try await store.show("a") == "<unreachable>")
        #expect(await failure { try await store.put("1", "a") }?.message.contains("no session bus") == true)
        #expect(await failure { try await store.remove(id("a"), expecting: nil) }?.code == .unreachable)
        #expect(await store.examine().map(\.subject) == ["session bus"])
    }

    @Test func noProviderAndNoDefaultCollectionAreUnreachable() async throws {
        let sandbox = try Sandbox()
        let bus = try await PrivateBus(home: sandbox.home)
        sandbox.setEnvironment(["DBUS_SESSION_BUS_ADDRESS": bus.address.text])
        let store = try await openStore(environment: sandbox.environment)
        #expect(try await store.show("a") == "<unreachable>")
        #expect(await store.examine().last?.subject == "provider")
        let daemon = try await bus.start(
            ["gnome-keyring-daemon", "--foreground", "--components=secrets"], owning: "org.freedesktop.secrets",
            environment: sandbox.environment)
        #expect(try await store.show("a") == "<unreachable>")
        #expect(await failure { try await store.put("1", "a") }?.message.contains("no default collection") == true)
        let finding = await store.examine().last
        #expect(finding?.subject == "default collection" && finding?.severity == .problem && finding?.remedy != nil)
        #expect(daemon.isRunning)
    }

    @Test func noFileHoldsASecretWhetherItsSaveWorksOrFails() async throws {
        let desktop = try await Desktop()
        let secret = "hunter2-correct-horse-battery"
        try await desktop.store.put(secret, "saved")
        try await desktop.stores.sessions.save(AuthSession(accessToken: Secret(secret)), for: AccountID("ada"))
        try await desktop.keyring.lock()
        try await desktop.store.put(secret, "spooled", as: .writableWhenLocked)
        let locked = await failure { try await desktop.store.put(secret, "refused") }
        desktop.keyring.stop()
        let unreachable = await failure { try await desktop.store.put(secret, "refused") }
        #expect(locked?.code == .locked && unreachable?.code == .unreachable)
        #expect(!"\([locked, unreachable])".contains(secret))
        #expect(try desktop.sandbox.files(containing: secret) == [])
        for path in try desktop.sandbox.files(in: desktop.sandbox.dataFolder).keys {
            #expect(try FileStatus.of(path)?.permissions == 0o600)
        }
    }

    @Test func awkwardValuesSurviveARestart() async throws {
        let desktop = try await Desktop()
        let large = Array(repeating: (0..<4096).map { _ in UInt8.random(in: 0...255) }, count: 256).flatMap { $0 }
        let values = [
            Secret(bytes: UInt8.min...UInt8.max), Secret("비밀번호"), Secret("🔑"), Secret(""), Secret(bytes: large),
        ]
        for (index, value) in values.enumerated() { try await desktop.stores.secrets.save(value, for: id("\(index)")) }
        try await desktop.keyring.restart(locked: false)
        for (index, value) in values.enumerated() {
            #expect(try await desktop.store.read(id("\(index)")).get()?.value == value)
        }
    }
}
#endif
