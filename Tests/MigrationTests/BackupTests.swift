import Foundation
import Keyberth
import KeyberthBackup
import KeyberthTestSupport
import Testing

@Suite struct BackupTests {
    private let phrase = Secret("open sesame")

    private func portableVault() async throws -> (home: Household, stores: Stores, file: String) {
        let home = try await Household()
        return (home, try await home.open(home.file("vault", with: portable)), "\(home.sandbox.home.path)/backup")
    }

    @Test(arguments: ["vault", "secret-service", "postgres"])
    func whatIsPortableIsRestoredOnAnotherMachine(backend: String) async throws {
        let (home, stores, file) = try await portableVault()
        let large = Secret(bytes: (0..<1 << 20).map { UInt8(truncatingIfNeeded: $0) })
        let options = SecretOptions(protection: .whenUnlocked, kind: .key, label: "열쇠", attributes: ["a": "b"])
        try await stores.sessions.save(session("tangerine"), for: ada)
        try await stores.secrets.save(large, for: item("large-item"), options: options)
        try await stores.secrets.save(Secret("x"), for: item("bound"), options: SecretOptions(thisDeviceOnly: true))
        let exported = try await stores.exportBackup(to: file, passphrase: phrase)
        #expect((exported.sessions, exported.items, exported.deviceOnly) == (1, 1, 1))
        for text in ["tangerine", "large-item"] { #expect(try home.sandbox.files(containing: text) == []) }

        let other = try await Household(withKeyring: backend == "secret-service")
        let restored = try await other.open(other.file(backend))
        let imported = try await restored.importBackup(from: file, passphrase: phrase)
        #expect((imported.sessions, imported.items, imported.skipped.count) == (1, 1, 0))
        #expect(try await restored.sessions.read(ada) == .value(session("tangerine")))
        let copy = try await restored.secrets.read(item("large-item")).get()
        #expect(copy?.value == large)
        #expect(copy?.details == (try await stores.secrets.read(item("large-item")).get()?.details))
        #expect(try await restored.text("bound") == nil)
        #expect(try await restored.importBackup(from: file, passphrase: phrase).unchanged == 2)
        withExtendedLifetime((home, other)) {}
    }

    @Test func anImportRevivesNoSessionAndReplacesNothingNewer() async throws {
        let (home, stores, file) = try await portableVault()
        let (cy, di) = (try AccountID("cy"), try AccountID("di"))
        for account in [try ada, try bob, cy, di] { try await stores.sessions.save(session("old"), for: account) }
        try await stores.secrets.save(Secret("old"), for: item("pin"))
        try await stores.exportBackup(to: file, passphrase: phrase)
        try await stores.sessions.remove(ada)
        try await stores.sessions.save(session("refreshed"), for: bob)
        try await stores.sessions.remove(cy)
        try await stores.sessions.save(session("again"), for: cy)
        let generation = try #require(try await stores.storage.journal.entry(for: di)?.current)
        try await stores.storage.store.remove(.session(di, generation), expecting: nil)
        try await stores.secrets.save(Secret("new"), for: item("pin"))
        try await stores.sessions.remove(AccountID("never exported"))
        #expect(try await prune(stores).journalEntries == 1)

        let report = try await stores.importBackup(from: file, passphrase: phrase)
        #expect(report.sessions == 1 && report.skipped.count == 4)
        #expect(try await stores.sessions.read(ada) == .missing)
        #expect(try await stores.sessions.read(bob) == .value(session("refreshed")))
        #expect(try await stores.sessions.read(cy) == .value(session("again")))
        #expect(try await stores.sessions.read(di) == .value(session("old")))
        #expect(try await stores.text("pin") == "new")

        let (otherHome, other, _) = try await portableVault()
        try await other.importBackup(from: file, passphrase: phrase)
        try await other.sessions.remove(ada)
        _ = try await prune(other)
        try await other.importBackup(from: file, passphrase: phrase)
        #expect(try await other.sessions.read(ada) == .missing)
        withExtendedLifetime((home, otherHome)) {}
    }

    @Test func aLockedItemFailsTheExportAndLeavesTheEarlierFile() async throws {
        let (home, stores, file) = try await portableVault()
        try await stores.secrets.save(Secret("a"), for: item("a"), options: SecretOptions(protection: .whenUnlocked))
        try await stores.exportBackup(to: file, passphrase: phrase)
        let before = try Data(contentsOf: URL(fileURLWithPath: file))
        try await stores.lock()
        #expect(await failure { try await stores.exportBackup(to: file, passphrase: phrase) }?.code == .locked)
        #expect(try Data(contentsOf: URL(fileURLWithPath: file)) == before)
        let notes = try home.sandbox.write("my notes", to: "notes")
        #expect(await failure { try await stores.exportBackup(to: notes, passphrase: phrase) }?.code == .invalidInput)
    }

    @Test func aBadFileChangesNothing() async throws {
        let (home, stores, file) = try await portableVault()
        for name in ["a", "b"] { try await stores.secrets.save(Secret(name), for: item(name)) }
        try await stores.exportBackup(to: file, passphrase: phrase)
        for name in ["a", "b"] { try await stores.secrets.remove(item(name)) }
        #expect(
            await failure { try await stores.importBackup(from: file, passphrase: Secret("no")) }?.code == .wrongKey)
        let good = try Data(contentsOf: URL(fileURLWithPath: file))
        var newer = good
        newer[8] = 3
        for (bytes, code): (Data, StoreError.Code) in [
            (good.dropLast(22), .damaged), (newer, .newerFormat), (Data("{}".utf8), .invalidInput),
        ] {
            try bytes.write(to: URL(fileURLWithPath: file))
            #expect(await failure { try await stores.importBackup(from: file, passphrase: phrase) }?.code == code)
        }
        #expect(try await stores.secrets.list() == [])
        withExtendedLifetime(home) {}
    }

    @Test func everyChangedOrMissingByteIsNoticed() throws {
        let good = Array(try Data(contentsOf: URL(fileURLWithPath: "\(Products.fixtures)/export/version-1.kbx")))
        let key = try BackupHeader(parsing: Array(good.prefix(BackupHeader.size))).stretch.key(from: phrase)
        func count(in bytes: [UInt8]) throws -> Int {
            var rest = bytes.dropFirst(BackupHeader.size)
            let header = try BackupHeader(parsing: Array(bytes.prefix(BackupHeader.size)))
            let reader = try BackupReader(header: header, key: key) { size in
                defer { rest = rest.dropFirst(size) }
                return Array(rest.prefix(size))
            }
            var count = 0
            while try reader.next() != nil { count += 1 }
            return count
        }
        #expect(try count(in: good) == 2)
        #expect(throws: StoreError.self) { try count(in: good + [0]) }
        for index in good.indices {
            var changed = good
            changed[index] ^= 1
            #expect(throws: StoreError.self) { try count(in: changed) }
            #expect(throws: StoreError.self) { try count(in: Array(good[..<index])) }
        }
    }

    @Test func theCommandsRestoreAFileOfTheFirstFormat() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(sessions: #"{ "key": "passphrase" }"#)
        let (own, other) = (try sandbox.write("mine", to: "own"), try sandbox.write("open sesame\n", to: "other"))
        let fixture = "\(Products.fixtures)/export/version-1.kbx"
        try await sandbox.keyberth("init", "--passphrase-file", own)
        #expect(try await sandbox.keyberth("import", fixture, "--passphrase-file", own).status == 6)
        let imported = try await sandbox.keyberth(
            "import", fixture, "--passphrase-file", own, "--export-passphrase-file", other)
        #expect(imported.status == 0, "\(imported.errors)")
        #expect(try await sandbox.keyberth("token", "ada", "--passphrase-file", own).output == "access-1\n")
        #expect(try await sandbox.keyberth("secret", "get", "pin", "--passphrase-file", own).output == "1234")
        try await sandbox.keyberth("secret", "set", "bound", "--passphrase-file", own, input: "x")
        let exported = try await sandbox.keyberth(
            "--json", "export", "\(sandbox.home.path)/out", "--passphrase-file", own)
        #expect(
            exported.output.hasPrefix(
                #"{"sessions":1,"items":1,"secrets":1,"fileKeys":0,"deviceOnly":1,"skipped":[],"warning":"#))
    }

    private func prune(_ stores: Stores) async throws -> PruneReport {
        var options = SessionManager.Options()
        options.retention = .zero
        return try await SessionManager(stores: stores, options: options).prune()
    }
}
