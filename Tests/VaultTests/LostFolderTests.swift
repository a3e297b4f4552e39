import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// The data folder is gone, and the key folder is not.
@Suite struct LostFolderTests {
    private let reply = #"{"access_token": "a-1"}"#

    @Test(arguments: Vault.Key.allCases) func itIsDamageUntilTheAppIsErased(_ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        let sandbox = vault.sandbox
        try await sandbox.keyberth("login", "ada", input: reply)
        // The first release made nothing else there, and its vaults must be covered too.
        try Folder.remove("\(sandbox.keyFolder)/key-holder")
        #expect(Set(try Folder.names(in: sandbox.keyFolder)).isSubset(of: ["device.key", "vault.key"]))
        try Folder.remove(sandbox.dataFolder)
        let file = "--passphrase-file=\(vault.passphraseFile)"
        for command in [
            ["token", "ada"], ["login", "bob"], ["secret", "list"], ["file", "get", "x"], ["init", file],
        ] {
            let outcome = try await sandbox.start(command, input: Array(reply.utf8)).wait()
            #expect(outcome.status == 6 && outcome.errors.contains("is gone"), "\(command): \(outcome.errors)")
        }
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try await sandbox.keyberth("init", file).status == 0)
        #expect(try await sandbox.keyberth("token", "ada").status == 3)
    }

    @Test func aSharedGroupIsDamagedAlone() async throws {
        let vault = try await Vault(more: #""accessGroups": ["family"]"#)
        try await vault.sandbox.shell("rm -r keyberth-groups")
        let stores = try await vault.open()
        await expectError(.damaged, saying: "move this access group's folders") {
            _ = try await stores.secrets(in: "family").read(stores.id("shared"))
        }
        #expect(try await stores.answer("own") == "missing")
        try Folder.remove("\(vault.sandbox.home.path)/state/keyberth-groups/family/device.key")
        #expect(try await stores.secrets(in: "family").read(stores.id("shared")) == .missing)
    }

    @Test func aFirstUseThatStopsAfterMakingTheKeysIsNoLoss() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure()
        let held = try #require(try LockFile("\(sandbox.dataFolder)/vault.write-lock").tryLock("write"))
        let first = try sandbox.start(["secret", "set", "item"], input: [1])
        try await waitUntil("the keys") { try FileStatus.of("\(sandbox.keyFolder)/device.key") != nil }
        first.kill()
        held.release()
        try Folder.remove(sandbox.dataFolder)
        #expect(try await sandbox.keyberth("token", "ada").status == 3)
        #expect(try await sandbox.keyberth("login", "ada", input: reply).status == 0)
        try Folder.remove(sandbox.dataFolder)
        #expect(try await sandbox.keyberth("token", "ada").status == 6)
    }

    @Test func aLostFileJournalIsDamageForEachAccountThatWasSignedIn() async throws {
        let running = try await Backend.keyring.start()
        let sandbox = running.sandbox
        for account in ["ada", "bob", "eve"] { try await sandbox.keyberth("login", account, input: reply) }
        try await sandbox.keyberth("logout", "eve")
        try Folder.remove(sandbox.dataFolder)
        let journal = try await running.open().storage.journal
        func damaged() async throws -> [Bool] {
            var found: [Bool] = []
            for name in ["ada", "bob", "eve"] {
                found.append(try await journal.entry(for: AccountID(name)) == .damaged)
            }
            return found
        }
        #expect(try await damaged() == [true, true, false])
        #expect(try await sandbox.keyberth("login", "ada", input: reply).status == 0)
        #expect(try await damaged() == [false, true, false])
        #expect(try await sandbox.keyberth("token", "bob").status == 6)
        #expect(try await sandbox.keyberth("logout", "bob").status == 0)
        #expect(try await sandbox.keyberth("token", "bob").status == 3)
    }
}
