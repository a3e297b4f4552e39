import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct TerminalTests {
    @Test func aTypedPassphraseIsHiddenAndEqualsTheOneInAFile() async throws {
        let shell = try Shell.withPassphrase()
        let terminal = try PseudoTerminal(shell, "init")
        try await terminal.answer("New passphrase: ", with: "open sesame\n")
        try await terminal.answer("Once more: ", with: "open sesame\n")
        try await terminal.process.wait().succeeds()
        #expect(!terminal.look().contains("sesame") && terminal.echoes)
        try await shell.run("lock", "--all")
        try await shell.run("unlock", shell.passphrase).succeeds()

        let change = try PseudoTerminal(shell, "passphrase")
        try await change.answer("Present passphrase: ", with: "open sesame\n")
        try await change.answer("New passphrase: ", with: "close\n")
        try await change.answer("Once more: ", with: "close\n")
        try await change.process.wait().succeeds()
        try await shell.run("unlock", shell.passphrase).fails(6)
    }

    @Test func aVaultThatLeavesTheTPMAsksForItsPIN() async throws {
        let (shell, tpm) = (try Shell(sessions: #"{"key": "tpm"}"#), try await PrivateTPM())
        defer { withExtendedLifetime(tpm) {} }
        shell.environment.merge(tpm.environment) { $1 }
        try shell.sandbox.write("246810\n", to: "passphrase.txt")
        try await shell.run("init", shell.passphrase).succeeds()
        let terminal = try PseudoTerminal(shell, "migrate", "--to", shell.sandbox.write("{}", to: "file.json"))
        try await terminal.answer("Present PIN: ", with: "246810\n")
        try await terminal.process.wait().succeeds()
    }

    @Test func aMistypedPassphraseMakesNothing() async throws {
        let shell = try Shell.withPassphrase()
        let terminal = try PseudoTerminal(shell, "init")
        try await terminal.answer("New passphrase: ", with: "one\n")
        try await terminal.answer("Once more: ", with: "two\n")
        try await terminal.process.wait().fails(2, saying: "differ")
        #expect(try FileStatus.of(shell.vault) == nil)
    }

    @Test func anInterruptBringsTheEchoBack() async throws {
        let shell = try Shell.withPassphrase()
        let terminal = try PseudoTerminal(shell, "init")
        try await terminal.answer("New passphrase: ", with: "half")
        #expect(!terminal.echoes)
        try await terminal.answer("New passphrase: ", with: "\u{3}")
        #expect(try await terminal.process.wait().status == 130)
        #expect(terminal.echoes && !terminal.look().contains("half"))
    }

    @Test func aTypedSecretIsHiddenAndGivingUpKeepsTheOldOne() async throws {
        let shell = try Shell()
        for (typed, status) in [("hunter2\n", Int32(0)), ("\u{4}", 2)] {
            let terminal = try PseudoTerminal(shell, "secret", "set", "name")
            try await terminal.answer("Enter the secret: ", with: typed)
            #expect(try await terminal.process.wait().status == status)
            #expect(!terminal.look().contains("hunter2"))
            try await shell.run("secret", "get", "name").succeeds(printing: "hunter2")
        }
    }
}
