import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct VaultDamageTests {
    private static func swapping(_ columns: String) -> String {
        "CREATE TEMP TABLE old AS SELECT rowid AS number, * FROM records;"
            + "UPDATE records SET (\(columns)) = (SELECT \(columns) FROM old WHERE number = 3 - records.rowid) "
            + "WHERE rowid <= 2"
    }

    @Test(
        arguments: [
            (swapping("value"), 2), (swapping("details"), 2), (swapping("version, details, value"), 2),
            ("UPDATE records SET kind = 2 WHERE rowid = 1", 1), ("UPDATE records SET version = 7 WHERE rowid = 1", 1),
            ("UPDATE records SET value = x'' WHERE rowid = 1", 1),
            ("UPDATE records SET details = 'text' WHERE rowid = 1", 1),
        ], [Protection.writableWhenLocked, .afterFirstUnlock])
    func aChangedRowCostsThatRowAlone(_ change: (sql: String, rows: Int), _ protection: Protection) async throws {
        let vault = try await Vault()
        let names = ["one", "two", "three"]
        for name in names { try await vault.open().set(name, name, protection) }
        try vault.sql(change.sql)
        let stores = try await vault.open()
        for (index, name) in names.enumerated() {
            #expect(try await stores.answer(name) == (index < change.rows ? "damaged" : name))
        }
        #expect(await stores.examine().contains { $0.message.hasPrefix("Damaged: \(change.rows)") })
        try await stores.set("one", "again")
        try await stores.secrets.remove(stores.id("two"))
        #expect(try await [vault.open().answer("one"), vault.open().answer("two")] == ["again", "missing"])
    }

    /// The class is inside the sealed details, so changing it means taking details that name another.
    @Test func aValueCannotBeGivenAWeakerClass() async throws {
        let vault = try await Vault()
        try await vault.open().set("item", "old", .always)
        try vault.sql("CREATE TABLE old AS SELECT * FROM records")
        try await vault.open().set("item", "new", .whenUnlocked)
        try vault.sql("UPDATE records SET (version, details) = (SELECT version, details FROM old)")
        try await vault.open().lock()
        #expect(try await vault.open().answer("item") == "damaged")
    }

    /// KEYBERTH_FLIP_STRIDE=1 tries every byte that is not zero.
    @Test func aFlippedBitNeverMakesARecordMissingOrDifferent() async throws {
        let step = ProcessInfo.processInfo.environment["KEYBERTH_FLIP_STRIDE"].flatMap(Int.init) ?? 23
        let vault = try await Vault()
        let ada = try AccountID("ada")
        try await vault.open().setEachClass()
        try await vault.open().sessions.save(AuthSession(accessToken: Secret("token")), for: ada)
        let intact = try vault.file()
        let offsets = intact.indices.filter { intact[$0] != 0 }
        var tally = (tried: 0, detected: 0, whole: 0)
        for offset in stride(from: 0, to: offsets.count, by: step).map({ offsets[$0] }) {
            var bytes = intact
            bytes[offset] ^= 1 << (offset % 8)
            try vault.replaceFile(with: bytes)
            let stores = try await vault.open()
            var answers = try await stores.answersOfEachClass()
            do {
                answers.append(try await stores.sessions.read(ada).get()?.accessToken.revealText() ?? "missing")
            } catch let error as StoreError {
                answers.append("\(error.code)")
            }
            let wrong = zip(answers, ["a", "b", "c", "d", "token"]).filter { $0 != $1 }.map(\.0)
            #expect(Set(wrong).isSubset(of: ["damaged", "newerFormat"]), "At byte \(offset): \(answers)")
            tally.tried += 1
            if !wrong.isEmpty { tally.detected += 1 }
            if wrong.count == 5 { tally.whole += 1 }
        }
        #expect(tally.detected > tally.whole)
        if step == 1 { print("flips \(tally)") }
    }

    @Test(arguments: ["", "Dear diary, today I lost my vault.", String(repeating: "\0", count: 8192)])
    func anotherFileIsNamedAndLeftAlone(_ content: String) async throws {
        let vault = try await Vault()
        try vault.replaceFile(with: Data(content.utf8))
        try await expectRefusal(.damaged, "is not a Keyberth vault", by: vault)
    }

    @Test(arguments: [
        ("PRAGMA application_id = 0", StoreError.Code.damaged, "is not a Keyberth vault"),
        ("PRAGMA user_version = 2", .newerFormat, "vault.sqlite"), ("DELETE FROM header", .damaged, "key header"),
        ("UPDATE header SET bytes = substr(bytes, 2)", .damaged, "key header"),
    ])
    func anUnusableDatabaseIsNamedAndLeftAlone(_ change: String, _ code: StoreError.Code, _ words: String) async throws
    {
        let vault = try await Vault()
        try await vault.open().setEachClass()
        try vault.sql(change)
        try vault.replaceFile(with: vault.file())
        try await expectRefusal(code, words, by: vault)
    }

    @Test(arguments: ["records", "by_id", "by_id_again"]) func aRekeyMendsAFlippedBitInOneCopyOfAnID(_ tree: String)
        async throws
    {
        let sandbox = try Sandbox()
        for name in ["x", "y", "z"] { try await sandbox.keyberth("secret", "set", name, input: name) }
        let script = """
            import sqlite3, sys
            vault = sqlite3.connect(sys.argv[1])
            vault.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            one = lambda *query: vault.execute(*query).fetchone()[0]
            size, page = one("PRAGMA page_size"), one("SELECT rootpage FROM sqlite_master WHERE name = ?", sys.argv[2:])
            id = one("SELECT id FROM records ORDER BY id LIMIT 1 OFFSET 1")
            vault.close()
            content = bytearray(open(sys.argv[1], "rb").read())
            content[content.index(id, (page - 1) * size, page * size) + 15] ^= 1
            open(sys.argv[1], "wb").write(content)
            """
        let flipped = try await ChildProcess.run(
            ["python3", "-c", script, "\(sandbox.dataFolder)/vault.sqlite", tree], environment: [:])
        try #require(flipped.status == 0, "\(flipped.errors)")
        #expect(try await sandbox.keyberth("--json", "rekey").output.contains(#""damaged":0"#))
        for name in ["x", "y", "z"] { #expect(try await sandbox.keyberth("secret", "get", name).output == name) }
    }

    @Test func aVaultThatWasCutShortIsDamaged() async throws {
        let vault = try await Vault()
        try await vault.open().setEachClass()
        try vault.replaceFile(with: vault.file().prefix(10_000))
        try await expectRefusal(.damaged, "Restore a backup", by: vault)
    }

    private func expectRefusal(_ code: StoreError.Code, _ words: String, by vault: Vault) async throws {
        let before = try vault.sandbox.files()[vault.path]
        await expectError(code, saying: words) { _ = try await vault.open().text("C") }
        await expectError(code, saying: words) { try await vault.open().set("C", "new") }
        await expectError(code, saying: words) { _ = try await vault.open().sessions.read(AccountID("ada")) }
        await expectError(code, saying: words) { try await vault.open().initialize() }
        #expect(try vault.sandbox.files()[vault.path] == before)
    }
}
