import Foundation
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import Keyberth
@testable import KeyberthSealing

@Suite struct VaultProcessTests {
    @Test func manyWritersStartTogetherAndLoseNothing() async throws {
        let vault = try await Vault(isMade: false)
        let writers = try (0..<8).map { try vault.sandbox.startWorker("count-up", "writer\($0)", "10") }
        for writer in writers { #expect(try await writer.wait().status == 0, "\(writer.errors)") }
        let stores = try await vault.open()
        #expect(try await stores.answer("counter") == "80")
        #expect(try await stores.secrets.list().count == 81)
    }

    @Test func aReaderSeesEachChangeOfAnotherProcess() async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        let other = try Resident(in: vault.sandbox)
        for round in 0..<10 {
            #expect(try await [other.ask("read item"), other.ask("read item")] == ["missing", "missing"])
            for text in ["first \(round)", "second \(round)"] {
                try await stores.set("item", text)
                #expect(try await [other.ask("read item"), other.ask("read item")] == [text, text])
            }
            try await stores.secrets.remove(stores.id("item"))
        }
    }

    @Test func aWriterThatDiesJustAfterItsCommitLeavesNoStaleCache() async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        try await stores.set("item", "old")
        #expect(try await stores.answer("item") == "old")
        for text in ["new", "newer"] {
            #expect(try await vault.sandbox.startWorker("die-after-commit", "item", text).wait().status == 137)
            #expect(try await [stores.answer("item"), stores.answer("item")] == [text, text])
        }
        try await vault.sandbox.keyberth("secret", "set", "item", input: "newest")
        #expect(try await stores.answer("item") == "newest")
    }

    @Test(arguments: [Vault.Key.file, .passphrase])
    func aRunningProcessFollowsAnErasureAndANewVault(_ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        let stores = try await vault.open()
        try await stores.lockAll()
        try await stores.unlock(Vault.request)
        try await stores.set("item", "old", .whenUnlocked)
        #expect(try await stores.answer("item") == "old")
        #expect(try await vault.sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try await stores.answer("item") == (key == .file ? "missing" : "notInitialized"))
        try await vault.sandbox.keyberth("init", "--passphrase-file", vault.passphraseFile)
        #expect(try await stores.lockState() == .unlocked)
        try await vault.sandbox.keyberth("secret", "set", "item", "--protection=A", input: "new")
        #expect(try await stores.answer("item") == "new")
        try await vault.sandbox.keyberth("lock")
        #expect(try await stores.answer("item") == "locked")
    }

    @Test func aKilledRekeyResumesAndKeepsWhatChangedMeanwhile() async throws {
        let vault = try await Vault(.passphrase)
        let stores = try await vault.open()
        try await stores.setEachClass()
        for number in 0..<300 { try await stores.set("\(number)", "old") }
        #expect(try await vault.sandbox.startWorker("rekey-and-die", Backend.passphrase).wait().status == 137)
        #expect(await stores.examine().contains { $0.message == "A rekey is unfinished." })
        for number in 0..<20 { try await stores.set("\(number)", "new") }
        for number in 20..<40 { try await stores.secrets.remove(stores.id("\(number)")) }
        let (before, staged) = try (vault.sql("SELECT id FROM records"), vault.sql("SELECT value FROM staged"))

        try await stores.rekey(passphrase: Vault.passphrase)
        #expect(staged.count > 200)
        #expect(try Set(vault.sql("SELECT value FROM records")).isSuperset(of: staged))
        #expect(try Set(vault.sql("SELECT id FROM records")).isDisjoint(with: before))
        #expect(try await stores.answersOfEachClass() == ["a", "b", "c", "d"])
        for number in 0..<300 {
            #expect(try await stores.answer("\(number)") == (number < 20 ? "new" : number < 40 ? "missing" : "old"))
        }
    }

    @Test func aNewPassphraseMakesAKilledRekeyStartOverWithOtherKeys() async throws {
        let vault = try await Vault(.passphrase)
        let stores = try await vault.open()
        try await stores.setEachClass()
        for number in 0..<300 { try await stores.set("\(number)", "old") }
        #expect(try await vault.sandbox.startWorker("rekey-and-die", Backend.passphrase).wait().status == 137)
        let store = try #require(stores.storage.store as? SealedStore)
        let leaked = try #require(await store.keeper.header()?.keys.next?.epoch)
        let staged = try vault.sql("SELECT value FROM staged")

        try await stores.changePassphrase(from: Vault.passphrase, to: Secret("changed"))
        #expect(try vault.sql("SELECT value FROM staged").isEmpty)
        #expect(await stores.examine().contains { $0.message == "A rekey is unfinished." })
        try await stores.rekey(passphrase: Secret("changed"))
        #expect(try await store.keeper.header()?.keys.current.epoch != leaked)
        #expect(try staged.count > 200 && Set(vault.sql("SELECT value FROM records")).isDisjoint(with: staged))
        #expect(try await stores.answersOfEachClass() == ["a", "b", "c", "d"])
        for number in 0..<300 { #expect(try await stores.answer("\(number)") == "old") }
    }

    @Test(arguments: [Vault.Key.file, .passphrase]) func othersWorkThroughRekeys(_ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        let stores = try await vault.open()
        try await stores.setEachClass()
        let writers = try (0..<2).map { try vault.sandbox.startWorker("count-up", "writer\($0)", "1000000") }
        try await waitUntil("the first write") { try await stores.text("counter") != nil }
        for _ in 0..<3 {
            let rekey = try vault.sandbox.start(["rekey", "--passphrase-file", vault.passphraseFile])
            try await waitUntil("the rekey") {
                let answers = try await stores.answersOfEachClass()
                #expect(answers == ["a", "b", "c", "d"])
                return !rekey.isRunning
            }
            #expect(try await rekey.wait().status == 0, "\(rekey.errors)")
        }
        for writer in writers {
            #expect(writer.isRunning, "\(writer.errors)")
            writer.kill()
        }
        let (counted, items) = try await (#require(Int(stores.answer("counter"))), stores.secrets.list().count - 5)
        #expect((0...2).contains(counted - items))
    }

    @Test func aRekeyKeepsADamagedValueDamagedAndDiscardsANamelessRow() async throws {
        let vault = try await Vault()
        try await vault.open().setEachClass()
        try vault.sql(
            "UPDATE records SET value = x'00' WHERE rowid = 1; UPDATE records SET details = x'00' WHERE rowid = 2")
        let stores = try await vault.open()
        #expect(try await stores.rekey().damaged == 2)
        #expect(try await stores.answersOfEachClass() == ["damaged", "missing", "c", "d"])
        try await stores.secrets.remove(stores.id("A"))
        #expect(await !stores.examine().contains { $0.severity == .problem })
    }

    @Test func aRekeyForARecoveryCodeTellsOfWhatItDiscards() async throws {
        let vault = try await Vault()
        try await vault.open().setEachClass()
        try vault.sql("UPDATE records SET details = x'00' WHERE rowid = 2")
        let outcome = try await vault.sandbox.keyberth("key", "add", "recovery")
        #expect(outcome.status == 0 && outcome.errors.contains("now missing: 1"), "\(outcome.errors)")
    }

    @Test func aLockedVaultWithoutItsDeviceKeyIsRekeyedByItsPassphrase() async throws {
        let vault = try await Vault(.passphrase)
        let stores = try await vault.open()
        try await stores.setEachClass(portable: true)
        try await stores.lockAll()
        try FileManager.default.removeItem(atPath: "\(vault.sandbox.keyFolder)/device.key")
        let outcome = try await vault.sandbox.keyberth("rekey", "--passphrase-file", vault.passphraseFile)
        #expect(outcome.status == 0, "\(outcome.errors)")
        #expect(try await vault.open().answersOfEachClass() == Array(repeating: "beforeFirstUnlock", count: 3) + ["d"])
    }

    @Test func aRekeyThatWasBegunWithoutTheDeviceKeyStartsAfreshOnceThatIsBack() async throws {
        let vault = try await Vault(.passphrase)
        let key = "\(vault.sandbox.keyFolder)/device.key"
        try await vault.open().setEachClass(portable: true)
        try FileManager.default.moveItem(atPath: key, toPath: "\(key).away")
        #expect(try await vault.sandbox.startWorker("rekey-and-die", Backend.passphrase).wait().status == 137)
        try #require(rename("\(key).away", key) == 0)
        let stores = try await vault.open()
        try await stores.set("bound", "here")
        try await stores.rekey(passphrase: Vault.passphrase)
        #expect(try await stores.answersOfEachClass() + [stores.answer("bound")] == ["a", "b", "c", "d", "here"])
    }

    @Test func anUnlockDuringARekeyLeavesItUnlocked() async throws {
        let vault = try await Vault(.passphrase)
        try await vault.open().setEachClass()
        var random = SeededGenerator(state: 1)
        for _ in 0..<6 {
            let rekey = try vault.sandbox.start(["rekey", "--passphrase-file", vault.passphraseFile])
            try await Task.sleep(for: .milliseconds(.random(in: 20...200, using: &random)))
            #expect(try await vault.sandbox.keyberth("unlock", "--passphrase-file", vault.passphraseFile).status == 0)
            #expect(try await rekey.wait().status == 0)
            #expect(try await vault.open().answer("A") == "a")
        }
    }
}
