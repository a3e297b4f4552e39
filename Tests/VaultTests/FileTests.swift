import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct VaultFileTests {
    @Test(arguments: Protection.all) func anyBytesComeBackInAnotherProcess(_ protection: Protection) async throws {
        let vault = try await Vault()
        let values: [[UInt8]] = [
            Array(0...255), Array("비밀 🔑\n".utf8), [], Array(repeatElement(Array(0...255), count: 4096).joined()),
        ]
        let stores = try await vault.open()
        for value in values {
            try await stores.secrets.save(
                Secret(bytes: value), for: stores.id("item"), options: SecretOptions(protection: protection))
            let outcome = try await vault.sandbox.keyberth("secret", "get", "item")
            let isSame = outcome.status == 0 && outcome.outputBytes == value
            #expect(isSame, "\(value.count) bytes: \(outcome.errors)")
        }
    }

    @Test(arguments: Vault.Key.allCases) func filesArePrivateAndHoldNoSecretOrName(_ key: Vault.Key) async throws {
        let vault = try await Vault(key, holdsSnapshots: true)
        let stores = try await vault.open()
        for protection in Protection.all {
            try await stores.secrets.save(
                Secret("marked value"), for: SecretID(service: "marked service", account: "marked \(protection)"),
                options: SecretOptions(protection: protection, label: "marked", attributes: ["marked": "marked"]))
        }
        try await stores.sessions.save(AuthSession(accessToken: Secret("marked token")), for: AccountID("marked"))
        try await stores.snapshots.publish(WidgetSnapshot(content: ["marked"]), to: WidgetID("marked"))
        #expect(try vault.sandbox.files(containing: "marked") == [])
        #expect(try vault.sandbox.files(containing: Backend.passphrase) == [vault.passphraseFile])
        for folder in [vault.sandbox.dataFolder, vault.sandbox.keyFolder] {
            for name in try FileManager.default.subpathsOfDirectory(atPath: folder) + ["."] {
                let status = try #require(try FileStatus.of("\(folder)/\(name)"))
                #expect(status.permissions == (status.isFolder ? 0o700 : 0o600), "\(name)")
            }
        }
        withExtendedLifetime(stores) {}
    }

    @Test(arguments: [40, 20_000], ["a moment", "exit", "kill", "closing"])
    func removedBytesLeaveEveryFile(size: Int, after ending: String) async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        let other = try Resident(in: vault.sandbox)
        var pieces: [Data] = []
        for _ in 0..<2 {
            try await stores.set("doomed", String(repeating: "x", count: size))
            pieces += try vault.sql("SELECT substr(value, 1, 16) FROM records; SELECT substr(value, -16) FROM records")
        }
        pieces += try vault.sql("SELECT id FROM records; SELECT details FROM records")
        try await stores.set("kept", "k")
        #expect(try await other.ask("read kept") == "k")
        func piecesLeft() throws -> Int {
            let files = try vault.sandbox.files(in: vault.sandbox.dataFolder).values
            return pieces.count { piece in files.contains { $0.range(of: piece) != nil } }
        }
        #expect(try piecesLeft() >= 4)
        switch ending {
        case "a moment":
            try await stores.secrets.remove(stores.id("doomed"))
            try await waitUntil("the wipe") { try piecesLeft() == 0 }
        case "closing": try await vault.open().secrets.remove(stores.id("doomed"))
        default:
            let outcome = try await vault.sandbox.startWorker("remove-and-end", "doomed", ending).wait()
            #expect((outcome.status == 0) == (ending == "exit"))
            if ending == "kill" { try await vault.sandbox.keyberth("secret", "list") }
        }
        #expect(try piecesLeft() == 0)
        #expect(try await other.ask("read kept") == "k")
    }

    @Test func aCopyOfTheFolderIsABackup() async throws {
        let vault = try await Vault()
        try await vault.sandbox.keyberth("secret", "set", "item", input: "first")
        let (data, backup) = (vault.sandbox.dataFolder, "\(vault.sandbox.home.path)/backup")
        try await ChildProcess.run(["cp", "-a", data, backup], environment: [:])
        try await vault.sandbox.keyberth("secret", "set", "item", input: "second")
        try Folder.remove(data)
        try Folder.move(backup, to: data)
        #expect(try await vault.sandbox.keyberth("secret", "get", "item").output == "first")
    }

    @Test(arguments: [Vault.Key.file, .passphrase]) func opensTheFirstFormat(_ key: Vault.Key) async throws {
        let vault = try await Vault(key, holdsSnapshots: true, isMade: false)
        let fixture = "\(Products.fixtures)/vault/format-1/\(key)"
        for name in try Folder.names(in: fixture) {
            let folder = name.hasSuffix(".key") ? vault.sandbox.keyFolder : vault.sandbox.dataFolder
            let bytes = try Data(contentsOf: URL(fileURLWithPath: "\(fixture)/\(name)"))
            try AtomicFile.write(Array(bytes), to: "\(folder)/\(name)", underLock: false)
        }
        let stores = try await vault.open()
        try await stores.unlock(Vault.request)
        #expect(try await stores.answersOfEachClass() == ["a", "b", "c", "d"])
        for name in ["A", "B", "C", "D"] {
            let stored = try await stores.secrets.read(stores.id("portable \(name)")).get()
            #expect(stored?.value == Secret("비밀 \(name)") && stored?.details.thisDeviceOnly == false)
            let protection = try Protection(named: name)
            #expect(stored?.details.protection == protection)
            #expect(stored?.details.label == "Label" && stored?.details.attributes == ["host": "example.com"])
        }
        #expect(try await stores.sessions.accounts() == [AccountID("ada")])
        #expect(try await stores.sessions.read(AccountID("ada")).get()?.refreshToken == Secret("r-1"))
        #expect(try await stores.snapshots.read(WidgetID("today")).get()?.decode([String: Int].self) == ["walks": 3])
    }
}
