import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct VaultLockingTests {
    private let firstUnlock = "beforeFirstUnlock"

    @Test(arguments: Vault.Key.allCases, [false, true])
    func eachClassAllowsWhatTheTableSays(_ key: Vault.Key, portable: Bool) async throws {
        let vault = try await Vault(key)
        defer { withExtendedLifetime(vault) {} }
        let stores = try await vault.open()
        let table: [(state: LockState, reads: String, writes: String)] = [
            (.unlocked, "ABCD", "ABCD"), (.locked, "CD", "BCD"), (.beforeFirstUnlock, "D", "BD"),
        ]
        try await stores.setEachClass(portable: portable)
        var expected = ["A": "a", "B": "b", "C": "c", "D": "d"]
        for name in expected.keys { try await stores.set("doomed \(name)", "x", Protection(named: name)) }
        for (state, reads, writes) in table {
            if state == .locked { try await stores.lock() }
            if state == .beforeFirstUnlock { try await stores.lockAll() }
            #expect(try await stores.lockState() == state)
            for name in expected.keys {
                #expect(try await stores.answer(name) == (reads.contains(name) ? expected[name] : "\(state)"))
                let write = { try await stores.set(name, "in \(state)", Protection(named: name), portable: portable) }
                if writes.contains(name) {
                    try await write()
                    expected[name] = "in \(state)"
                } else {
                    await expectError(state.refusal.error.code, write)
                }
            }
        }
        for name in expected.keys { try await stores.secrets.remove(stores.id("doomed \(name)")) }
        try await stores.unlock(Vault.request)
        for (name, text) in expected { #expect(try await stores.answer(name) == text) }
        #expect(try await stores.secrets.list().map(\.id.account) == ["A", "B", "C", "D"])
    }

    @Test(arguments: [Vault.Key.passphrase, .file]) func lockingReachesARunningProcess(_ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        try await vault.open().setEachClass()
        let other = try Resident(in: vault.sandbox)
        #expect(try await other.answersOfEachClass() == ["a", "b", "c", "d"])
        try await vault.sandbox.keyberth("lock")
        #expect(try await other.answersOfEachClass() == ["locked", "locked", "c", "d"])
        try await vault.sandbox.keyberth("lock", "--all")
        try await vault.sandbox.keyberth("lock")
        #expect(try await other.answersOfEachClass() == [firstUnlock, firstUnlock, firstUnlock, "d"])
        try await vault.sandbox.keyberth("unlock", "--passphrase-file", vault.passphraseFile)
        #expect(try await other.answersOfEachClass() == ["a", "b", "c", "d"])
    }

    @Test func deletingTheLockFlagDoesNotUnlockAPassphraseVault() async throws {
        let vault = try await Vault(.passphrase)
        try await vault.open().setEachClass()
        try await vault.open().lockAll()
        try Folder.remove("\(vault.sandbox.dataFolder)/vault.lock-state")
        #expect(try await vault.open().answersOfEachClass() == [firstUnlock, firstUnlock, firstUnlock, "d"])
    }

    @Test func changingTheKeySourceLiftsNoLock() async throws {
        let vault = try await Vault()
        let key = try vault.sandbox.write(String(repeating: "5a", count: 32), to: "own.key")
        let target = try vault.sandbox.write(#"{"sessions": {"keyFile": "\#(key)"}}"#, to: "new.json")
        try await vault.open().lockAll()
        #expect(try await vault.sandbox.keyberth("migrate", "--to", target).status == 4)
        #expect(try await vault.open().lockState() == .beforeFirstUnlock)
    }

    @Test func aPassphraseFileUnlocksOneCommandAlone() async throws {
        let vault = try await Vault(.passphrase)
        try await vault.open().setEachClass()
        try await vault.open().lockAll()
        let read = try await vault.sandbox.keyberth("secret", "get", "A", "--passphrase-file", vault.passphraseFile)
        #expect(read.output == "a")
        #expect(try await vault.open().answer("C") == firstUnlock)
    }

    @Test func withoutTheKernelKeyringEachProcessUnlocksForItself() async throws {
        let vault = try await Vault(.passphrase, isMade: false)
        let file = "--passphrase-file=\(vault.passphraseFile)"
        for command in ["init", "unlock"] {
            let outcome = try await denied(in: vault, command, file)
            #expect(outcome.status == 0 && outcome.errors.contains("each process must unlock"), "\(outcome.errors)")
        }
        #expect(try await denied(in: vault, "secret", "set", "C").status == 4)
        #expect(try await denied(in: vault, "secret", "set", "C", file).status == 0)
        #expect(try await denied(in: vault, "secret", "set", "A", "--protection=A", file).status == 0)
        #expect(try await denied(in: vault, "doctor").output.contains("warning  kernel keyring: It is denied"))

        let other = try Resident(in: vault.sandbox, withoutKernelKeyring: true)
        #expect(try await other.ask("read A") == firstUnlock)
        #expect(try await other.ask("unlock \(Backend.passphrase)") == "thisProcess")
        #expect(try await other.ask("read A") == "value")
        try await denied(in: vault, "lock")
        #expect(try await [other.ask("read A"), other.ask("read C")] == ["locked", "value"])
        try await denied(in: vault, "lock", "--all")
        #expect(try await other.ask("read C") == firstUnlock)
    }

    @Test func aProcessWithoutTheKernelKeyringCanLockForThoseWithIt() async throws {
        let vault = try await Vault(.passphrase)
        defer { withExtendedLifetime(vault) {} }
        let stores = try await vault.open()
        try await stores.setEachClass()
        #expect(try await denied(in: vault, "lock").status == 0)
        #expect(try await stores.answersOfEachClass() == ["locked", "locked", "c", "d"])
        try await stores.rekey(passphrase: Vault.passphrase)
        #expect(try await stores.answersOfEachClass() == ["locked", "locked", "c", "d"])
        try await denied(in: vault, "lock", "--all")
        #expect(try await stores.lockState() == .beforeFirstUnlock)
        try await stores.unlock(Vault.request)
        #expect(try await stores.answersOfEachClass() == ["a", "b", "c", "d"])
    }

    @Test func aKeyringThatRestartsLockedMakesItsVaultUnavailable() async throws {
        let vault = try await Vault(.keyring)
        let stores = try await vault.open()
        try await stores.setEachClass()
        let before = try vault.content()
        try await vault.keyring?.restart(locked: true)
        for stores in [stores, try await vault.open()] {
            #expect(["locked", firstUnlock].contains(try await stores.answer("C")))
            #expect(try await stores.answer("D") == "d")
        }
        try await vault.keyring?.unlock()
        #expect(try await stores.answersOfEachClass() == ["a", "b", "c", "d"])
        #expect(try vault.content() == before)
    }

    @discardableResult
    private func denied(in vault: Vault, _ arguments: String...) async throws -> ChildProcess.Outcome {
        try await ChildProcess.run(
            [Products.worker, "without-kernel-keyring", Products.command, "--app", Sandbox.app] + arguments,
            environment: vault.sandbox.environment, input: Array("value".utf8))
    }
}
