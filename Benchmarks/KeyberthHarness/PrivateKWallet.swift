#if SecretService
import KeyberthBus
import KeyberthSystem
import Synchronization

/// A KWallet of one's own, with no display, as the Secret Service on a bus of its own.
package final class PrivateKWallet: Sendable {
    private static let name: String = "org.freedesktop.secrets"
    private static let program: String = (try? FileStatus.of("/usr/bin/kwalletd6")) == nil ? "kwalletd5" : "kwalletd6"
    private static let wallet: BusValue = .string("kdewallet")
    /// What PAM derives from the user's password.
    private static let passwordHash: BusValue = .bytes(Array(repeating: 0x6B, count: 56))

    package let bus: PrivateBus
    private let home: TemporaryHome
    private let daemon: Mutex<ChildProcess?> = Mutex(nil)

    /// Starts it as a login leaves it: the wallet is open, and its collection is reported as locked.
    package init(home: TemporaryHome) async throws {
        self.home = home
        bus = try await PrivateBus(home: home)
        let settings: String = "[Wallet]\nFirst Use=false\n[org.freedesktop.secrets]\napiEnabled=true\n"
        try AtomicFile.write(Array(settings.utf8), to: "\(home.path)/config/kwalletrc", underLock: false)
        // The run that makes the wallet lists no collection for it.
        try await restart()
        try await lock()
        try await restart()
    }

    deinit { stop() }

    /// The variables to add to the home's, to reach this provider.
    package var environment: [String: String] { ["DBUS_SESSION_BUS_ADDRESS": bus.address.text] }

    package func lock() async throws { try await tell("close", Self.wallet, .bool(true)) }

    /// Opens the wallet in the way that PAM does.
    package func unlock() async throws {
        try await tell("pamOpen", Self.wallet, Self.passwordHash, .int32(0))
        try await waitUntil("the wallet to open") { try await tell("isOpen", Self.wallet)[0].flag() }
    }

    /// Kills KWallet, if it runs, and starts another on the same files, as at a login.
    package func restart() async throws {
        stop()
        let variables: [String: String] = environment.merging(["QT_QPA_PLATFORM": "offscreen"]) { $1 }
        let process: ChildProcess = try await bus.start(
            [Self.program], owning: Self.name, environment: home.environment.merging(variables) { $1 })
        daemon.withLock { $0 = process }
        try await process.waitUntilReady("KWallet's own interface") { (try? await tell("wallets")) != nil }
        try await unlock()
        // Other clients use the alias's path, which exists only once the alias has been set.
        let alias: BusCall = BusCall(
            "/org/freedesktop/secrets", "org.freedesktop.Secret.Service", "SetAlias", .string("default"),
            .path("/org/freedesktop/secrets/collection/kdewallet"))
        try await bus.connect().call(alias, to: Self.name, until: Deadline(after: .seconds(60)))
    }

    /// Kills KWallet, and leaves the bus.
    package func stop() { daemon.withLock { $0.take() }?.kill() }

    @discardableResult
    private func tell(_ member: String, _ arguments: BusValue...) async throws -> BusValue {
        try await bus.connect().call(
            BusCall("/modules/\(Self.program)", "org.kde.KWallet", member, arguments: arguments), to: Self.name,
            until: Deadline(after: .seconds(60)))
    }
}
#endif
