import Foundation
import Keyberth
import KeyberthFiles
import KeyberthTestSupport
import Testing

@Suite struct FolderCommandTests {
    @Test(arguments: Backend.all) func aDryRunMakesNoKeyAndUnprotectUndoesProtect(_ backend: Backend) async throws {
        let running = try await backend.start()
        let sandbox = running.sandbox
        let folder = "\(sandbox.home.path)/photos"
        try sandbox.write("river", to: "photos/2026/a")
        let before = try sandbox.files(in: folder)
        let dry = try await sandbox.keyberth("file", "protect", folder, "--dry-run", "--exclude-from-backups")
        #expect((dry.status, dry.output) == (0, "2026/a\n"), "\(dry.errors)")
        #expect(try sandbox.files(in: folder) == before)
        #expect(try await running.open().secrets.store.list(service: nil, account: nil).isEmpty)

        #expect(try await sandbox.keyberth("file", "protect", folder).status == 0)
        #expect(
            try await sandbox.keyberth("file", "list", "--folder", folder).output == "2026/a\tafterFirstUnlock\t5\n")
        let undone = try await sandbox.keyberth("file", "unprotect", folder, "--json")
        #expect(undone.output.contains(#""changed":["2026/a"],"dryRun":false"#))
        #expect(try sandbox.files(in: folder) == before)
    }

    @Test func aDryRunOrAListInANewHomeLeavesNoTrace() async throws {
        let sandbox = try Sandbox()
        let folder = "\(sandbox.home.path)/photos"
        try sandbox.write("river", to: "photos/a")
        try sandbox.write("left by a kill", to: "photos/.keyberth-1.tmp")
        let before = try sandbox.files()
        for verb in ["protect", "unprotect"] {
            let outcome = try await sandbox.keyberth("file", verb, folder, "--dry-run", "--json")
            #expect(outcome.status == 0 && outcome.output.contains(#""dryRun":true"#))
        }
        #expect(try await sandbox.keyberth("file", "list", "--json").output == "[]\n")
        #expect(try sandbox.files() == before)
        #expect(!FileManager.default.fileExists(atPath: sandbox.dataFolder))
    }

    @Test func theListTellsPlainDamagedAndHashedFilesApart() async throws {
        let shelf = try await Shelf()
        for name in ["../x", "cut"] { try await shelf.files.write(Data("abc".utf8), to: name) }
        truncate(shelf.url("cut").path, 135)
        try shelf.sandbox.write("hello", to: shelf.url("plain\n").path)
        let found = try await shelf.files.list()
        #expect(found.map(\.isNameHashed) == [true, false, false])
        #expect(found.map(\.error?.code) == [nil, .damaged, nil])
        let outcome = try await shelf.sandbox.keyberth("file", "list")
        #expect(outcome.status == 1 && outcome.errors.contains("\"cut\""))
        #expect(outcome.output.hasSuffix("\tafterFirstUnlock\t3\nplain\\u{a}\tplain\t5\n"))
        #expect(try await shelf.sandbox.keyberth("file", "list", "--folder", shelf.url("none").path).status == 2)
    }
}
