#if SecretService
import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

struct ProcessTests {
    @Test func withNoBusTheCommandSaysSoAndStartsNoProgram() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(sessions: #"{"backend": "secret-service"}"#)
        // With a display that does not exist and no address, GLib would look for dbus-launch and run it.
        let launcher = try sandbox.write("#!/bin/sh\n: > \"$HOME/launched\"\n", to: "bin/dbus-launch")
        chmod(launcher, 0o700)
        sandbox.setEnvironment(["PATH": "\(sandbox.home.path)/bin", "DISPLAY": "\(sandbox.home.path)/no-display"])
        let outcome = try await sandbox.keyberth("secret", "get", "a")
        #expect(outcome.status == 5 && outcome.errors.contains("no session bus"))
        #expect(try FileStatus.of("\(sandbox.home.path)/launched") == nil)
    }

    @Test func whatOneProcessLeavesWhileLockedAnotherFinishes() async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        #expect(try await sandbox.keyberth("secret", "set", "removed", input: "old").status == 0)
        try await desktop.keyring.restart(locked: true)
        #expect(try await sandbox.keyberth("secret", "get", "removed").status == 4)
        #expect(try await sandbox.keyberth("secret", "delete", "removed").status == 0)
        #expect(try await sandbox.keyberth("secret", "set", "b", "--protection", "B", input: "sealed").status == 0)
        #expect(try await sandbox.keyberth("unlock").status == 4)
        let prompter = try await desktop.startPrompter(answering: PrivateKeyring.password)
        #expect(try await sandbox.keyberth("unlock", "--prompt").status == 0)
        #expect(prompter.output == "password\n")
        #expect(try await desktop.paths(["username": "removed"]) == [])
        #expect(try await desktop.run("secret-tool", "lookup", "service", Sandbox.app, "username", "b") == "sealed")
    }

    @Test func processesThatAddOneSecretAtOnceLeaveOneItemAndOneKey() async throws {
        let desktop = try await Desktop()
        let writers = try (0..<6).map { try desktop.sandbox.start(["secret", "set", "a"], input: Array("\($0)".utf8)) }
        for writer in writers { #expect(try await writer.wait().status == 0) }
        #expect(try await desktop.paths(["username": "a"]).count == 1)
        #expect(try await desktop.paths().count == 2)
    }

    #if Vault
    @Test func aVaultKeepsItsKeyInTheKeyring() async throws {
        let desktop = try await Desktop()
        let sandbox = desktop.sandbox
        try sandbox.configure(sessions: #"{"backend": "vault", "key": "secret-service"}"#)
        #expect(try await sandbox.keyberth("secret", "set", "a", input: "kept").status == 0)
        let items = try await desktop.paths().sorted()
        try await desktop.keyring.restart(locked: true)
        #expect(try await sandbox.keyberth("secret", "get", "a").status == 4)
        try await desktop.keyring.unlock()
        #expect(try await sandbox.keyberth("secret", "get", "a").output == "kept")
        #expect(try await desktop.paths().sorted() == items)

        // The screen is unlocked before the keyring is.
        try await sandbox.keyberth("lock", "--all")
        try await desktop.keyring.lock()
        #expect(try await sandbox.keyberth("unlock").status == 4)
        try await desktop.keyring.unlock()
        #expect(try await sandbox.keyberth("secret", "get", "a").output == "kept")
    }
    #endif
}
#endif
