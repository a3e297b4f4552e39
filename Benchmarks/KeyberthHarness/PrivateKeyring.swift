#if SecretService
import Glibc
import KeyberthBus
import KeyberthSystem
import Synchronization

/// A gnome-keyring of one's own, on a bus of its own. Both end when this value is freed.
package final class PrivateKeyring: Sendable {
    package static let password: String = "keyring password"

    private static let name: String = "org.freedesktop.secrets"
    private static let root: String = "/org/freedesktop/secrets"
    private static let login: String = "/org/freedesktop/secrets/collection/login"

    package let bus: PrivateBus
    private let home: TemporaryHome
    private let daemon: Mutex<ChildProcess?> = Mutex(nil)

    /// Starts it unlocked, with an empty default collection.
    package init(home: TemporaryHome) async throws {
        self.home = home
        bus = try await PrivateBus(home: home)
        try await restart(locked: false)
    }

    deinit { stop() }

    package var isRunning: Bool { daemon.withLock { $0?.isRunning == true } }

    /// The variables to add to the home's, to reach this keyring.
    package var environment: [String: String] { ["DBUS_SESSION_BUS_ADDRESS": bus.address.text] }

    /// Locks the collection, as another app would.
    package func lock() async throws {
        let call: BusCall = BusCall(Self.root, "org.freedesktop.Secret.Service", "Lock", BusValue(paths: [Self.login]))
        try await bus.connect().call(call, to: Self.name, until: Deadline(after: .seconds(60)))
    }

    /// Unlocks the collection with no prompt, through an interface that gnome-keyring keeps for its own tools.
    package func unlock() async throws {
        let deadline: Deadline = Deadline(after: .seconds(60))
        let connection: BusConnection = try await bus.connect()
        let open: BusCall = BusCall(
            Self.root, "org.freedesktop.Secret.Service", "OpenSession", .string("plain"), .variant(.string("")))
        let session: BusValue = try await connection.call(open, to: Self.name, until: deadline)[1]
        let unlock: BusCall = BusCall(
            Self.root, "org.gnome.keyring.InternalUnsupportedGuiltRiddenInterface", "UnlockWithMasterPassword",
            .path(Self.login),
            .structure([session, .bytes([]), .bytes(Array(Self.password.utf8)), .string("text/plain")]))
        try await connection.call(unlock, to: Self.name, until: deadline)
    }

    /// Kills gnome-keyring, if it runs, and starts another on the same files.
    package func restart(locked: Bool) async throws {
        stop()
        let process: ChildProcess = try await bus.start(
            ["gnome-keyring-daemon", "--foreground", "--components=secrets"] + (locked ? [] : ["--unlock"]),
            owning: Self.name, environment: home.environment.merging(environment) { $1 },
            input: Array(Self.password.utf8))
        daemon.withLock { $0 = process }
        guard !locked else { return }
        let connection: BusConnection = try await bus.connect()
        // gnome-keyring can abort if the first thing it hears from a client is a request for a property.
        let greeting: BusCall = BusCall(Self.root, "org.freedesktop.Secret.Service", "ReadAlias", .string("default"))
        try await connection.call(greeting, to: Self.name, until: Deadline(after: .seconds(60)))
        let isLocked: BusCall = .property("Locked", of: Self.login, "org.freedesktop.Secret.Collection")
        try await process.waitUntilReady("gnome-keyring's login collection") {
            (try? await connection.call(isLocked, to: Self.name, until: Deadline(after: .seconds(60)))[0].flag())
                == false
        }
    }

    /// Kills the bus and gnome-keyring, and starts both again, unlocked and at the same address.
    package func restartBus() async throws {
        bus.stop()
        stop()
        try await bus.restart()
        try await restart(locked: false)
    }

    /// Kills gnome-keyring, and leaves the bus.
    package func stop() { daemon.withLock { $0.take() }?.kill() }

    /// Stops gnome-keyring from answering, with SIGSTOP.
    package func pause() { daemon.withLock { $0?.signal(SIGSTOP) } }
    package func resume() { daemon.withLock { $0?.signal(SIGCONT) } }
}
#endif
