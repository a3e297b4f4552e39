import Foundation
import Keyberth
import KeyberthBackup
import KeyberthFiles
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct FileKeyChangeTests {
    @Test(arguments: [true, false]) func formerKeysOpenLaterFilesUnlessTheyAreReplaced(isReplaced: Bool) async throws {
        let (home, other) = (try await Household(), try await Household())
        let (file, phrase) = (try await home.file("vault", with: #""key": "passphrase""#), Secret(Backend.passphrase))
        let stores = try await home.open(file)
        try await stores.initialize(passphrase: phrase)
        let files = ProtectedFiles(stores)
        for protection in Protection.all {
            try await files.write(Data([1]), to: "old-\(protection)", protection: protection)
        }
        let export = "\(other.sandbox.home.path)/keys.kbx"
        try await stores.exportBackup(to: export, passphrase: phrase)

        try await stores.lock()
        #expect(await failure { try await files.replaceKeys() }?.code == .locked)
        let rekey = try await home.sandbox.start(
            ["--config", file, "rekey", "--passphrase-file", home.sandbox.write(Backend.passphrase, to: "phrase")]
                + (isReplaced ? ["--file-keys"] : [])
        ).wait()
        #expect(rekey.status == 0 && !rekey.errors.contains("class B"), "\(rekey.errors)")
        #expect(try await stores.lockState() == .locked)
        try await files.write(Data([2]), to: "new-\(Protection.writableWhenLocked)", protection: .writableWhenLocked)
        try await stores.unlock(UnlockRequest(passphrase: phrase))
        for protection in Protection.all where protection != .writableWhenLocked {
            try await files.write(Data([2]), to: "new-\(protection)", protection: protection)
        }

        let holder = try await other.open(other.file("vault"))
        try await holder.importBackup(from: export, passphrase: phrase)
        let seen = ProtectedFiles(holder, folder: files.folder)
        for protection in Protection.all {
            #expect(try await files.read("old-\(protection)").get() == Data([1]))
            #expect(try await files.read("new-\(protection)").get() == Data([2]))
            #expect(try await seen.read("old-\(protection)").get() == Data([1]))
            let refusal = await failure { _ = try await seen.read("new-\(protection)").get() }
            #expect(refusal?.code == (isReplaced ? .keyUnavailable : nil), "\(protection)")
        }
    }

    @Test func aClassThatIsNoLongerOfferedStopsNoOther() async throws {
        let home = try await Household()
        let old = try await home.open(home.file("postgres"))
        for protection in Protection.all {
            try await ProtectedFiles(old).write(Data([1]), to: "\(protection)", protection: protection)
        }
        var target = old.configuration
        (target.sessions.key, target.sessions.keyFile) = ("passphrase", nil)
        try await Stores.migrate(
            from: old.configuration, to: target, plugins: Backend.plugins,
            options: MigrationOptions(targetPassphrase: Secret(Backend.passphrase)))
        let stores = try await Stores.open(target, plugins: Backend.plugins)
        try await stores.unlock(UnlockRequest(passphrase: Secret(Backend.passphrase)))
        let key = URL(filePath: "\(home.sandbox.keyFolder)/files-postgres.pub")
        let before = try Data(contentsOf: key)
        try await ProtectedFiles(stores).replaceKeys()
        #expect(try Data(contentsOf: key) != before)
    }
}
