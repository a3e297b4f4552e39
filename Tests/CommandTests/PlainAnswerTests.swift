import Foundation
import KeyberthTestSupport
import Testing

/// The command says what it did not do.
@Suite struct PlainAnswerTests {
    @Test func aLockedStoreIsNotTakenForOneWithoutCredentials() async throws {
        let running = try await Backend.vault.start()
        let sandbox = running.sandbox
        try await sandbox.keyberth("secret", "set", "pin", input: "1")
        let request = "protocol=https\nhost=git.example.com\n"
        #expect(try await sandbox.keyberth("credential", "git", "get", input: request).output == "")
        #expect(
            try await sandbox.keyberth("credential", "git", "--acount", "a", "get", input: request).output == "quit=1\n"
        )
        try await sandbox.keyberth("lock", "--all")
        #expect(try await sandbox.keyberth("credential", "git", "get", input: request).output == "quit=1\n")
        for action in ["get", "list"] {
            #expect(
                try await sandbox.keyberth("credential", "docker", action, input: "registry.example.com").status == 4)
        }
    }

    @Test func aPlainLockSaysWhatItLeavesReadable() async throws {
        let running = try await Backend.vault.start()
        try await running.sandbox.keyberth("secret", "set", "pin", input: "1")
        #expect(try await running.sandbox.keyberth("lock").errors.contains("afterFirstUnlock, stay readable"))
        #expect(try await running.sandbox.keyberth("lock", "--all").errors == "")
        #expect(try await running.sandbox.keyberth("lock").errors == "")
    }

    @Test func anImportNamesAnExpiryThatItKeeps() async throws {
        let running = try await Backend.vault.start()
        try await running.sandbox.keyberth("secret", "set", "KEY", "--expires-in", "3600", input: "old")
        let outcome = try await running.sandbox.keyberth("secret", "import", "-", "--replace", input: "KEY=new")
        #expect(outcome.status == 0 && outcome.errors.contains("expiry still holds for KEY"))
    }

    @Test func movingAVariableLeavesWhatMayBeAComment() async throws {
        let running = try await Backend.vault.start()
        let path = try running.sandbox.write("A=1\nWIFI_PASSWORD=blue horse #4 staple\nB=2\n", to: "wifi.env")
        #expect(try await running.sandbox.keyberth("audit", path, "--move").status == 0)
        #expect(try String(contentsOfFile: path, encoding: .utf8) == "A=1\n#4 staple\nB=2\n")
        #expect(try await running.sandbox.keyberth("secret", "get", "WIFI_PASSWORD").output == "blue horse")
    }
}
