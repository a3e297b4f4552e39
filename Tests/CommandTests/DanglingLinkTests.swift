import Foundation
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A link to a disk that is not mounted leads nowhere, but what is on the disk is not missing.
@Suite struct DanglingLinkTests {
    private static let reads = [
        "token": ["token", "ada"], "secret": ["secret", "get", "name"], "snapshot": ["snapshot", "get", "today"],
        "prefs": ["prefs", "get", "theme"], "file": ["file", "get", "diary"], "files": ["file", "list"],
    ]

    private func fill(_ shell: Shell) async throws {
        try await shell.run("login", "ada", input: tokenResponse).succeeds()
        try await shell.run("secret", "set", "name", input: "old").succeeds()
        try await shell.run("snapshot", "publish", "today", "--account", "ada", input: #""walks""#).succeeds()
        try await shell.run("prefs", "set", "theme", #""dark""#).succeeds()
        try await shell.run("file", "put", "diary", input: "old").succeeds()
    }

    /// Moves the folders to a disk and leaves links to them. The disk is away while `body` runs.
    private func whileAway(_ folders: [String], in shell: Shell, _ body: () async throws -> Void) async throws {
        let disk = "\(shell.home)/disk"
        try Folder.make(disk)
        for (number, folder) in folders.enumerated() {
            try Folder.move(folder, to: "\(disk)/\(number)")
            try #require(symlink("\(disk)/\(number)", folder) == 0)
        }
        try Folder.move(disk, to: "\(disk).away")
        try await body()
        try Folder.move("\(disk).away", to: disk)
    }

    @Test(arguments: [Backend.vault, .postgres], [["data", "state"], ["data/APP", "state/APP"], ["config"]])
    func nothingReadsAsMissing(_ backend: Backend, _ folders: [String]) async throws {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        let home = running.sandbox.home.path
        try await fill(shell)
        let paths = folders.map { "\(home)/\($0.replacing("APP", with: Sandbox.app))" }
        try await whileAway(try paths.filter { try FileStatus.of($0) != nil }, in: shell) {
            for read in Self.reads.values { try await shell.run(read).fails(5, saying: home, "leads nowhere") }
            #expect(try await shell.run("doctor").status != 0)
            try await shell.run("erase", "--yes").fails(5, saying: "leads nowhere")
        }
        for read in Self.reads.values { try await shell.run(read).succeeds() }
    }

    @Test(arguments: [("widgets", "snapshot"), ("preferences", "prefs"), ("files", "file"), ("files", "files")])
    func norDoesWhatIsInOneSubfolder(_ folder: String, _ read: String) async throws {
        let shell = try Shell()
        let (path, read) = ("\(shell.sandbox.dataFolder)/\(folder)", try #require(Self.reads[read]))
        try await fill(shell)
        try await whileAway([path], in: shell) {
            try await shell.run(read).fails(5, saying: path, "leads nowhere")
            try await shell.run("token", "ada").succeeds(printing: "access-1\n")
        }
        try await shell.run(read).succeeds()
    }

    @Test func aSignOutBlanksTheSnapshotsOnceTheyAreBack() async throws {
        let shell = try Shell()
        let folder = "\(shell.home)/widgets"
        try shell.sandbox.configure(snapshots: #"{"options": {"folder": "\#(folder)"}}"#)
        try await fill(shell)
        try await whileAway([folder], in: shell) {
            let outcome = try await shell.run("--json", "logout", "ada")
            #expect(outcome.status == 0 && outcome.output.contains("leads nowhere"), "\(outcome.output)")
            #expect(try await shell.run("token", "ada").status == 3)
        }
        try await shell.run("status").succeeds()
        let shown = try await shell.run("snapshot", "get", "today").output
        #expect(shown.contains("signedOut") && !shown.contains("walks"), "\(shown)")
    }

    @Test(arguments: ["state/APP", "data/APP/preferences", "data/APP/files", "widgets"])
    func anErasureIsRefusedBeforeItStarts(_ folder: String) async throws {
        let shell = try Shell()
        try shell.sandbox.configure(snapshots: #"{"options": {"folder": "\#(shell.home)/widgets"}}"#)
        try await fill(shell)
        try await whileAway(["\(shell.home)/\(folder.replacing("APP", with: Sandbox.app))"], in: shell) {
            try await shell.run("erase", "--yes").fails(5, saying: "leads nowhere")
        }
        for read in Self.reads.values { try await shell.run(read).succeeds() }
        try await shell.run("erase", "--yes").succeeds()
        for read in Self.reads.filter({ $0.key != "files" }).values { #expect(try await shell.run(read).status == 3) }
    }

    @Test(arguments: ["config", "data", "state"], ["data", "state", "widgets"])
    func anErasureLeavesNoLinkBetweenItsFoldersDangling(_ link: String, _ folder: String) async throws {
        let shell = try Shell()
        let (path, target) = ("\(shell.home)/\(link)/\(Sandbox.app)", "\(shell.home)/\(folder)/\(Sandbox.app)")
        shell.environment["KEYBERTH_SNAPSHOTS_OPTIONS"] = "folder=\(shell.home)/widgets"
        // A folder cannot be a link to itself, so that one leads out of the app's folders.
        let real = link == folder ? "\(shell.home)/disk" : target
        try? FileManager.default.removeItem(atPath: path)
        for folder in [real, Folder.parent(of: path)] { try Folder.make(folder) }
        try #require(symlink(real, path) == 0)
        try await fill(shell)
        for _ in 0..<2 { try await shell.run("erase", "--yes").succeeds() }
        #expect(try Folder.names(in: real).isEmpty)
        try await shell.run("token", "ada").fails(3)
        try await fill(shell)
    }

    @Test func aKeyFileInAVariableDoesNotStandForTheConfiguration() async throws {
        let shell = try Shell()
        shell.environment["KEYBERTH_SESSIONS_KEY_FILE"] = try shell.sandbox.write(
            String(repeating: "5a", count: 32), to: "app.key")
        try await fill(shell)
        try await whileAway(["\(shell.home)/config"], in: shell) {
            try await shell.run("logout", "ada").fails(5, saying: "leads nowhere")
        }
        try await shell.run("token", "ada").succeeds(printing: "access-1\n")
    }

    @Test(arguments: [(Backend.postgres, "state"), (.postgres, "data/keyberth-groups"), (.keyring, "state")])
    func aSignOutDoesWithoutFoldersThatItDoesNotNeed(_ backend: Backend, _ folder: String) async throws {
        let running = try await backend.start(more: #""accessGroups": ["com.example.family"]"#)
        let shell = try Shell.on(running)
        let path = "\(running.sandbox.home.path)/\(folder)"
        try await fill(shell)
        try Folder.make(path)
        try await whileAway([path], in: shell) {
            try await shell.run("token", "ada").succeeds(printing: "access-1\n")
            try await shell.run("logout", "ada").succeeds()
            try await shell.run("token", "ada").fails(3)
        }
        try await shell.run("token", "ada").fails(3)
    }

    @Test(arguments: ["vault", "preferences"]) func aWidgetWaitsForItsFolder(_ backend: String) async throws {
        let shell = try Shell()
        try shell.sandbox.configure(snapshots: #"{"backend": "\#(backend)"}"#)
        try await fill(shell)
        let watcher = try shell.sandbox.start(["snapshot", "watch", "today"])
        func expectLastLine(with text: String) async throws {
            try await waitUntil("the widget") { watcher.output.split(separator: "\n").last?.contains(text) == true }
        }
        try await expectLastLine(with: "walks")
        try await whileAway(["\(shell.home)/data"], in: shell) { try await expectLastLine(with: "unavailable") }
        try await shell.run("logout", "ada").succeeds()
        try await expectLastLine(with: "signedOut")
    }

    @Test func aFileInPlaceOfTheProtectedFilesFolderIsAnError() async throws {
        let shell = try Shell()
        try await fill(shell)
        #expect(try await shell.run("file", "get", "diary/page").status == 3)
        let folder = "\(shell.sandbox.dataFolder)/files"
        try Folder.move(folder, to: "\(folder).away")
        try shell.sandbox.write("", to: folder)
        try await shell.run("file", "get", "diary").fails(1, saying: folder)
    }
}
