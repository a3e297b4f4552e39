import Foundation
import Keyberth
import KeyberthFiles
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A feature that makes a new file fails here until the name is in `OwnFiles`.
@Suite struct OwnFilesTests {
    private static let foreignNames = [
        "notes.md", "vault.sqlite.bak", "cache/locks", "files/plain.txt", "files/deep/plain.txt", "keyring/notes",
        "preferences/app.json", "widgets/clock.qml", "widgets/attachments/cafe.png", "journal-2024/20240101.json",
        "snapshots-old/index", "migration.json",
    ]

    private func useEverything(_ running: RunningBackend) async throws {
        let sandbox = running.sandbox
        let stores = try await running.open()
        for account in [try ada, try bob] { try await stores.sessions.save(session("1"), for: account) }
        let authority = TokenAuthority(
            refresh: { _ in session("2") }, revoke: { _ in throw StoreError(.unreachable, "Offline.") })
        let manager = SessionManager(stores: stores, authority: authority)
        _ = try await manager.accessToken(for: ada, rejected: Secret("access-1"))
        try await stores.secrets.save(Secret("v"), for: item("pin"))
        let files = ProtectedFiles(stores)
        for name in ["diary", "a/b/c", "../hashed"] {
            try await files.write(Data([1]), to: name, protection: .writableWhenLocked)
        }
        try await files.remove("a/b/c")
        try await files.setExcludedFromBackups(true)
        var snapshot = try WidgetSnapshot(content: 1, owner: try await stores.sessions.owner(for: bob))
        if stores.configuration.snapshots.backend == "preferences" { try snapshot.attach(Data([1]), as: "map.png") }
        try await stores.snapshots.publish(snapshot, to: WidgetID("today"))
        snapshot.owner = try await stores.sessions.owner(for: ada)
        try await stores.snapshots.publish(snapshot, to: WidgetID("week"))
        try sandbox.write("damage", to: "\(sandbox.dataFolder)/preferences/display.json")
        for suite in ["standard", "display"] { try await sandbox.keyberth("prefs", "set", "a", "1", "--suite", suite) }
        if running.backend != .keyring { try await stores.rekey(passphrase: Secret(Backend.passphrase)) }
        try await running.lock()
        _ = try await manager.signOut(bob)
        try await stores.secrets.save(Secret("w"), for: item("late"), options: .init(protection: .writableWhenLocked))
        try await running.unlock()
        try sandbox.write("a killed writer's", to: AtomicFile.draft(of: "\(sandbox.dataFolder)/files/diary"))
    }

    @Test(arguments: Backend.all, [false, true])
    func nothingIsLeftOfAnyFeature(_ backend: Backend, holdsSnapshots: Bool) async throws {
        let running = try await backend.start(holdsSnapshots: holdsSnapshots)
        try await useEverything(running)
        let report = try await Stores.eraseAndReport(running.sandbox.configuration(), plugins: Backend.plugins)
        #expect(report.left == [])
        for folder in [running.sandbox.dataFolder, running.sandbox.keyFolder] {
            #expect(try FileStatus.of(folder) == nil)
        }
    }

    @Test func nothingIsLeftOfAKeyInTheKeyringOrAKilledMigration() async throws {
        let home = try await Household(withKeyring: true)
        let vault = try await home.file("vault", with: #""key": "secret-service""#)
        try await home.open(vault).sessions.save(session("1"), for: ada)
        #expect(try await home.migrate(vault, to: home.file("secret-service"), dyingAt: 9))
        #expect(try await Stores.eraseAndReport(home.load(vault), plugins: Backend.plugins).left == [])
    }

    @Test(arguments: [Backend.vault, .keyring, .postgres]) func otherFilesStayAndAreNamed(_ backend: Backend)
        async throws
    {
        let running = try await backend.start()
        let sandbox = running.sandbox
        try await useEverything(running)
        var foreign = try Self.foreignNames.map {
            try sandbox.write(#"{"mine": 1}"#, to: "\(sandbox.dataFolder)/\($0)")
        }
        foreign.append(try sandbox.write("mine", to: "\(sandbox.keyFolder)/history"))
        let outside = try sandbox.write("mine", to: "outside/vault.changes")
        let links = ["elsewhere", "files/elsewhere"].map { "\(sandbox.dataFolder)/\($0)" }
        for link in links { try #require(symlink(Folder.parent(of: outside), link) == 0) }

        let erased = try await sandbox.keyberth("erase", "--yes", "--json")
        let named = try JSON(parsing: erased.outputBytes, of: "output")["left"]?.elements?.compactMap {
            $0["name"]?.string
        }
        #expect(named?.sorted() == (foreign.map { $0.replacing("cache/locks", with: "cache") } + links).sorted())
        let left = try Array(sandbox.files(in: sandbox.dataFolder).keys) + sandbox.files(in: sandbox.keyFolder).keys
        #expect(try left.sorted() == foreign.sorted() && FileStatus.of(outside) != nil)
        #expect(try await sandbox.keyberth("erase", "--yes").errors.contains("Left \(foreign[0]): "))
    }

    @Test func aFolderThatKeyberthNeverUsedIsUntouched() async throws {
        let sandbox = try Sandbox()
        let names = [
            "backend.json", "vault.sqlite", "vault.sqlite-wal", "files.lock", "widgets/.lock", "keyring/locks",
            "keyring/collection.json",
        ]
        for name in names + ["widgets/snapshots.json", "preferences/standard.json"] + Self.foreignNames {
            try sandbox.write("mine", to: "\(sandbox.dataFolder)/\(name)")
        }
        try sandbox.write("mine", to: "\(sandbox.keyFolder)/device.key")
        let before = try sandbox.files()
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try sandbox.files() == before)
    }

    @Test func keysGoWithoutTheDataAndLinksStayWithoutWhatIsBehindThem() async throws {
        let sandbox = try Sandbox()
        try await sandbox.keyberth("secret", "set", "pin", input: "1")
        try Folder.remove(sandbox.dataFolder)
        try await sandbox.keyberth("erase", "--yes")
        #expect(try sandbox.files().isEmpty)

        try await sandbox.keyberth("file", "put", "diary", input: "1")
        let disk = "\(sandbox.home.path)/disk"
        try Folder.move(sandbox.dataFolder, to: disk)
        try #require(symlink(disk, sandbox.dataFolder) == 0)
        #expect(try await sandbox.keyberth("erase", "--yes").errors.contains("Left \(sandbox.dataFolder): "))
        #expect(try sandbox.files().isEmpty && FileStatus.of(sandbox.dataFolder, followingLinks: true) != nil)
    }

    @Test func aChosenFolderForSnapshotsKeepsWhatElseItHolds() async throws {
        let sandbox = try Sandbox()
        try sandbox.configure(snapshots: #"{"options": {"folder": "\#(sandbox.home.path)/srv"}}"#)
        let note = try sandbox.write("mine", to: "srv/\(Sandbox.app)/notes.md")
        try await sandbox.keyberth("snapshot", "publish", "today", input: "1")
        let report = try await Stores.eraseAndReport(sandbox.configuration(), plugins: Backend.plugins)
        #expect(try report.left.map(\.name) == [note] && Folder.names(in: Folder.parent(of: note)) == ["notes.md"])
    }
}
