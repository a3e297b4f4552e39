#if SecretService && Vault
import Keyberth
import KeyberthBus
import KeyberthHarness
import KeyberthPreferences
import KeyberthSystem
import KeyberthTestSupport
import KeyberthVault
import Testing

@testable import KeyberthLogind

/// python3-dbusmock's logind, with the sessions "ours" and "theirs", on a bus of its own.
private final class MockLogind {
    private static let name = "org.freedesktop.login1"
    private static let path = "/org/freedesktop/login1"

    let bus: PrivateBus
    private let sandbox: Sandbox
    private var process: ChildProcess?

    init(_ sandbox: Sandbox) async throws {
        self.sandbox = sandbox
        bus = try await PrivateBus(home: sandbox.home, name: "system-bus")
        sandbox.setEnvironment(["DBUS_SYSTEM_BUS_ADDRESS": bus.address.text, "XDG_SESSION_ID": "ours"])
    }

    func start() async throws {
        process?.kill()
        process = try await bus.start(
            ["/usr/bin/python3", "-m", "dbusmock", "--system", "--template", "logind"], owning: Self.name,
            environment: sandbox.environment)
        for session in ["ours", "theirs"] {
            try await call(
                BusCall(
                    Self.path, "org.freedesktop.DBus.Mock", "AddSession", .string(session), .string("seat0"),
                    .uint32(1000), .string("ada"), .bool(true)))
        }
    }

    func setScreen(locked: Bool, of session: String = "ours") async throws {
        try await call(
            BusCall("\(Self.path)/session/\(session)", "\(Self.name).Session", "SetLockedHint", .bool(locked)))
    }

    /// Calls `Lock` or `Unlock`, as `loginctl` does.
    func request(_ member: String, of session: String = "ours") async throws {
        try await call(BusCall("\(Self.path)/session/\(session)", "\(Self.name).Session", member))
    }

    func change(_ property: String, to value: BusValue) async throws {
        try await call(
            BusCall(
                "\(Self.path)/session/ours", "org.freedesktop.DBus.Mock", "UpdateProperties",
                .string("\(Self.name).Session"), .dictionary([property: .variant(value)], of: "v")))
    }

    func announceRemoval(of session: String) async throws {
        try await call(
            BusCall(
                Self.path, "org.freedesktop.DBus.Mock", "EmitSignal", .string("\(Self.name).Manager"),
                .string("SessionRemoved"), .string("so"),
                .array([.variant(.string(session)), .variant(.path("\(Self.path)/session/\(session)"))], of: "v")))
    }

    func announceSleep(_ isStarting: Bool) async throws {
        try await call(
            BusCall(
                Self.path, "org.freedesktop.DBus.Mock", "EmitSignal", .string("\(Self.name).Manager"),
                .string("PrepareForSleep"), .string("b"), .array([.variant(.bool(isStarting))], of: "v")))
    }

    func waitForInhibitors(_ wanted: [String]) async throws {
        try await waitUntil("the inhibitors \(wanted)") {
            try await call(BusCall(Self.path, "\(Self.name).Manager", "ListInhibitors"))[0].elements()
                .map { try "\($0[0].text()) \($0[3].text())" } == wanted
        }
    }

    @discardableResult
    private func call(_ call: BusCall) async throws -> BusValue {
        try await bus.connect().call(call, to: Self.name, until: Deadline(after: .seconds(60)))
    }
}

struct ScreenLockTests {
    private let sandbox: Sandbox
    private let logind: MockLogind
    private let keyring: PrivateKeyring

    init() async throws {
        sandbox = try Sandbox()
        logind = try await MockLogind(sandbox)
        keyring = try await PrivateKeyring(home: sandbox.home)
        sandbox.setEnvironment(keyring.environment)
    }

    private func open(grace: Duration, sessions: String = #"{"backend": "secret-service"}"#) async throws -> Stores {
        try sandbox.configure(sessions: sessions)
        var configuration = try sandbox.configuration()
        configuration.lockGracePeriod = grace
        return try await Stores.open(configuration, plugins: [.secretService, .vault, .preferences])
    }

    private func following(_ stores: Stores, _ body: () async throws -> Void) async throws {
        let watcher = Task { try await ScreenLock(stores).follow() }
        defer { watcher.cancel() }
        try await logind.waitForInhibitors(["sleep delay"])
        try await body()
        watcher.cancel()
        try await watcher.value
        try await logind.waitForInhibitors([])
    }

    private func wait(for state: LockState, of stores: Stores) async throws {
        try await waitUntil("the state \(state)") { try await stores.lockState() == state }
    }

    /// Sleeps and wakes, which also shows that every earlier event has been dealt with.
    private func sleepAndWake(_ stores: Stores) async throws {
        try await logind.announceSleep(true)
        try await logind.waitForInhibitors([])
        #expect(try await stores.lockState() == .locked)
        try await logind.announceSleep(false)
        try await logind.waitForInhibitors(["sleep delay"])
    }

    @Test func theKeyringFollowsTheScreenAfterTheGracePeriod() async throws {
        try await logind.start()
        let stores = try await open(grace: .milliseconds(300))
        try await stores.secrets.store.put("a", "a", as: .whenUnlocked)
        try await following(stores) {
            let start = ContinuousClock.now
            try await logind.setScreen(locked: true)
            try await wait(for: .locked, of: stores)
            #expect(.now - start >= .milliseconds(300))
            #expect(try await stores.secrets.store.show("a") == "<locked>")
            try await logind.setScreen(locked: false)
            try await wait(for: .unlocked, of: stores)
        }
    }

    @Test(arguments: ["secret-service", "vault"])
    func sleepLocksAtOnceAndWakingUnlocksUnlessTheScreenIsLocked(_ backend: String) async throws {
        try await logind.start()
        let stores = try await open(grace: .seconds(3600), sessions: #"{"backend": "\#(backend)"}"#)
        try await following(stores) {
            try await logind.setScreen(locked: true, of: "theirs")
            try await sleepAndWake(stores)
            #expect(try await stores.lockState() == .unlocked)
            try await logind.setScreen(locked: true)
            try await sleepAndWake(stores)
            #expect(try await stores.lockState() == .locked)
            try await logind.setScreen(locked: false)
            try await wait(for: .unlocked, of: stores)
        }
    }

    @Test func unlockingTheScreenCancelsTheCountdown() async throws {
        let stores = try await open(grace: .seconds(3600))
        let policy = LockPolicy(stores) { Issue.record($0) }
        await policy.hintIs(true)
        let countdown = try #require(await policy.runningCountdown)
        await policy.hintIs(false)
        try #require(countdown.isCancelled)
        await countdown.value
        #expect(try await stores.lockState() == .unlocked)
    }

    @Test func aScreenThatIsLockedAlreadyAndARestartOfLogindAreNoticed() async throws {
        try await logind.start()
        try await logind.setScreen(locked: true)
        let stores = try await open(grace: .zero)
        try await following(stores) {
            try await wait(for: .locked, of: stores)
            try await logind.start()
            try await wait(for: .unlocked, of: stores)
            try await logind.bus.restart()
            try await logind.start()
            try await logind.setScreen(locked: true)
            try await wait(for: .locked, of: stores)
        }
    }

    @Test func aLockerThatSetsNoHintIsFollowedByLogindsRequests() async throws {
        try await logind.start()
        let stores = try await open(grace: .zero)
        try await following(stores) {
            try await logind.request("Lock", of: "theirs")
            try await logind.announceRemoval(of: "theirs")
            try await sleepAndWake(stores)
            #expect(try await stores.lockState() == .unlocked)
            try await logind.request("Lock")
            try await wait(for: .locked, of: stores)
            try await logind.change("IdleHint", to: .bool(true))
            try await sleepAndWake(stores)
            #expect(try await stores.lockState() == .locked)
            // The locker ends with no word to logind, and the user unlocks the stores by hand.
            try await stores.unlock()
            try await logind.request("Lock")
            try await wait(for: .locked, of: stores)
            try await logind.request("Unlock")
            try await wait(for: .unlocked, of: stores)
        }
    }

    @Test(arguments: ["removed", "closing"]) func aLogoutLocksAtOnce(_ sign: String) async throws {
        try await logind.start()
        let stores = try await open(grace: .seconds(Int.max))
        try await following(stores) {
            try await logind.request("Lock")
            if sign == "removed" {
                try await logind.announceRemoval(of: "ours")
            } else {
                try await logind.change("State", to: .string("closing"))
            }
            try await wait(for: .locked, of: stores)
            try await logind.waitForInhibitors([])
        }
        #expect(try await stores.lockState() == .locked)

        // The next login's follower lifts that lock, and no later one.
        sandbox.setEnvironment(["XDG_SESSION_ID": "theirs"])
        let next = try await open(grace: .seconds(Int.max))
        try await following(next) {}
        #expect(try await next.lockState() == .unlocked)
        try await next.lock()
        try await following(next) {}
        #expect(try await next.lockState() == .locked)
    }

    @Test func aGracePeriodBelowZeroLocksAtOnce() async throws {
        try await logind.start()
        let stores = try await open(grace: .seconds(Int.min))
        try await following(stores) {
            try await logind.setScreen(locked: true)
            try await wait(for: .locked, of: stores)
            #expect(try await stores.lockState() == .locked)
        }
    }

    @Test func aPassphraseLockIsNeverLifted() async throws {
        try await logind.start()
        let stores = try await open(grace: .zero, sessions: #"{"key": "passphrase"}"#)
        try await stores.initialize(passphrase: Secret("correct horse"))
        let outcome = await failure {
            try await following(stores) {
                try await logind.setScreen(locked: true)
                try await wait(for: .locked, of: stores)
                try await logind.setScreen(locked: false)
                try await sleepAndWake(stores)
                #expect(try await stores.lockState() == .locked)
            }
        }
        // This takes its keys out of the kernel keyring.
        try await stores.lockAll()
        #expect(outcome == nil)
    }

    @Test func theCommandLocksWithTheScreenUntilItIsStopped() async throws {
        try sandbox.configure(more: #""lockGraceSeconds": 0"#)
        #expect(try await sandbox.keyberth("follow-screen").status == 5)
        try await logind.start()
        try await sandbox.keyberth("secret", "set", "a", "--protection", "A", input: "1")
        let command = try sandbox.start(["follow-screen", "--json"])
        try await logind.waitForInhibitors(["sleep delay"])
        for (isLocked, state) in [(false, "unlocked"), (true, "locked"), (false, "unlocked")] {
            try await logind.setScreen(locked: isLocked)
            try await waitUntil(state) { command.output.hasSuffix(#"{"lockState":"\#(state)"}"# + "\n") }
            #expect(try await sandbox.keyberth("secret", "get", "a").status == (isLocked ? 4 : 0))
        }
        command.signal(15)
        let outcome = try await command.wait()
        #expect((outcome.status, outcome.errors) == (143, ""))
        try await logind.waitForInhibitors([])
    }

    @Test func whatIsAbsentAtTheStartIsNamed() async throws {
        func complaint() async throws -> String {
            let stores = try await open(grace: .zero)
            let error = await failure { try await ScreenLock(stores).follow() }
            #expect(error?.code == .unreachable)
            return error?.message ?? ""
        }

        #expect(try await complaint().hasPrefix("systemd-logind is not on the system bus"))
        try await logind.start()
        sandbox.setEnvironment(["XDG_SESSION_ID": "unknown"])
        #expect(try await complaint().contains("login session \"unknown\""))
        logind.bus.stop()
        #expect(try await complaint().hasPrefix("There is no system bus"))
    }
}

extension LockPolicy {
    fileprivate var runningCountdown: Task<Void, Never>? { Mirror(reflecting: self).descendant("countdown") as? Task }
}
#endif
