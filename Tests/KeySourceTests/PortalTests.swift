import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A desktop with the real portal, and an app that bubblewrap makes pass for a Flatpak.
private final class Desktop: Sendable {
    let sandbox: Sandbox
    let keyring: PrivateKeyring
    private let portal: ChildProcess
    private var folder: String { "\(sandbox.home.path)/run" }

    init() async throws {
        sandbox = try Sandbox()
        keyring = try await PrivateKeyring(home: sandbox.home)
        sandbox.setEnvironment(keyring.environment.merging(["XDG_CURRENT_DESKTOP": "GNOME"]) { $1 })
        try sandbox.configure(sessions: #"{"key": "portal"}"#)
        try Folder.make("\(sandbox.home.path)/run/.flatpak/1")
        try sandbox.write("[preferred]\ndefault=gnome-keyring\n", to: "config/xdg-desktop-portal/portals.conf")
        portal = try await keyring.bus.start(
            ["/usr/libexec/xdg-desktop-portal"], owning: "org.freedesktop.portal.Desktop",
            environment: sandbox.environment)
    }

    /// A filter like Flatpak's, which lets through only what `permissions` name.
    func startFilter(_ permissions: String...) async throws -> (ChildProcess, address: String) {
        let socket = "\(folder)/filter-\(UUID())"
        let proxy = try ChildProcess.daemon(
            ["xdg-dbus-proxy", keyring.bus.address.text, socket, "--filter"] + permissions,
            environment: sandbox.environment)
        try await proxy.waitUntilReady("xdg-dbus-proxy") { try FileStatus.of(socket) != nil }
        return (proxy, "unix:path=\(socket)")
    }

    func keyberth(_ arguments: String..., as app: String = Sandbox.app, bus: String? = nil, input: String = "")
        async throws
        -> ChildProcess.Outcome
    {
        let info = try sandbox.write("[Application]\nname=\(app)\n[Instance]\ninstance-id=1\n", to: "run/flatpak-info")
        let root = try Folder.names(in: "/").filter { !$0.hasPrefix(".") }.flatMap {
            ["--dev-bind-try", "/\($0)", "/\($0)"]
        }
        let buses = bus.map { ["DBUS_SESSION_BUS_ADDRESS": $0, "DBUS_SYSTEM_BUS_ADDRESS": $0] } ?? [:]
        return try await ChildProcess.run(
            ["sh", "-c", #"exec "$@" 9>"$0""#, "\(folder)/.flatpak/1/bwrapinfo.json", "bwrap", "--info-fd", "9"] + root
                + ["--ro-bind", info, "/.flatpak-info", Products.command, "--app", Sandbox.app] + arguments,
            environment: sandbox.environment.merging(buses) { $1 }, input: Array(input.utf8))
    }
}

@Suite struct PortalTests {
    @Test func onlyTheSameAppOpensTheVault() async throws {
        let desktop = try await Desktop()
        let saved = try await desktop.keyberth("secret", "set", "pin", input: "4711")
        try #require(saved.status == 0, "\(saved.errors)")
        #expect(try await desktop.keyberth("rekey").status == 0)
        #expect(try await desktop.keyberth("secret", "get", "pin").output == "4711")
        #expect(try Folder.names(in: desktop.sandbox.keyFolder) == ["device.key"])
        let other = try await desktop.keyberth("secret", "get", "pin", as: "com.example.other")
        #expect(other.status == 6 && other.errors.contains("another secret"))
        let outside = try await desktop.sandbox.keyberth("secret", "get", "pin")
        #expect(outside.status == 2 && outside.errors.contains("only in a sandbox"))
    }

    @Test func aLockedKeyringAndALostSecretAreNeverMissingAndMakeNoNewKey() async throws {
        let desktop = try await Desktop()
        _ = try await desktop.keyberth("secret", "set", "pin", input: "4711")
        let code = try await desktop.keyberth("key", "add", "recovery").output
        try await desktop.keyring.lock()
        #expect(try await desktop.keyberth("secret", "get", "pin").status == 4)
        try await desktop.keyring.unlock()
        #expect(try await desktop.keyberth("secret", "get", "pin").output == "4711")

        desktop.keyring.stop()
        try Folder.remove("\(desktop.sandbox.home.path)/data/keyrings")
        try await desktop.keyring.restart(locked: false)
        let lost = try await desktop.keyberth("secret", "get", "pin")
        #expect(lost.status == 6 && lost.errors.contains("keyberth recover"), "\(lost.errors)")
        #expect(try await desktop.keyberth("secret", "set", "other", input: "x").status == 6)
        #expect(try await desktop.keyberth("recover", input: code).status == 0)
        #expect(try await desktop.keyberth("secret", "get", "pin").output == "4711")
    }

    @Test func behindABusFilterTheErrorNamesThePermission() async throws {
        let desktop = try await Desktop()
        let (filter, bus) = try await desktop.startFilter()
        defer { filter.kill() }

        func expect(_ permission: String, _ outcome: ChildProcess.Outcome) {
            #expect(outcome.status == 5 && outcome.errors.contains(permission), "\(outcome.errors)")
        }

        expect("--talk-name=org.freedesktop.portal.Desktop", try await desktop.keyberth("init", bus: bus))
        try desktop.sandbox.configure(sessions: #"{"backend": "secret-service"}"#)
        expect("--talk-name=org.freedesktop.secrets", try await desktop.keyberth("secret", "get", "pin", bus: bus))
        let (wider, allowed) = try await desktop.startFilter("--talk=org.freedesktop.secrets")
        defer { wider.kill() }
        let saved = try await desktop.keyberth("secret", "set", "pin", "--require-presence", bus: allowed, input: "1")
        #expect(saved.status == 0, "\(saved.errors)")
        expect(
            "--system-talk-name=org.freedesktop.PolicyKit1",
            try await desktop.keyberth("secret", "get", "pin", "--prompt", bus: allowed))
        expect("--system-talk-name=org.freedesktop.login1", try await desktop.keyberth("follow-screen", bus: allowed))
    }
}
