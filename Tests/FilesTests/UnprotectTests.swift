import Foundation
import Keyberth
import KeyberthFiles
import KeyberthPreferences
import KeyberthSystem
import KeyberthTestSupport
import KeyberthVault
import Testing

@Suite struct UnprotectTests {
    let shelf: Shelf
    let originals: [String: Data]

    init() async throws {
        shelf = try await Shelf(folder: "photos")
        originals = [
            "a.jpg": try noise(100), "b/c.jpg": try noise(1_500_000), "b/empty": Data(), "d": try noise(65_536),
        ]
        for ((name, content), protection) in zip(originals.sorted { $0.key < $1.key }, Protection.all) {
            try await shelf.files.write(content, to: name, protection: protection)
        }
    }

    private func onDisk() throws -> [String: Data] {
        let start = shelf.files.folder.count + 1
        return Dictionary(
            uniqueKeysWithValues: try shelf.sandbox.files(in: shelf.files.folder).map {
                (String($0.dropFirst(start)), $1)
            })
    }

    @Test func everyClassComesBackPlainWithItsTime() async throws {
        let day = Date(timeIntervalSince1970: 1e9)
        try FileManager.default.setAttributes([.modificationDate: day], ofItemAtPath: shelf.url("a.jpg").path)
        let report = try await shelf.files.unprotect()
        #expect((report.succeeded, report.changed, report.failures) == (4, originals.keys.sorted(), []))
        #expect(try onDisk() == originals)
        let status = try #require(try FileStatus.of(shelf.url("a.jpg").path))
        #expect((status.modifiedAt, status.permissions) == (1_000_000_000_000_000_000, 0o600))
        let again = try await shelf.files.unprotect()
        #expect((again.succeeded, again.changed) == (4, []))
    }

    @Test func aKillLeavesEachFileWholeAndASecondRunFinishes() async throws {
        let sealed = try Data(contentsOf: shelf.url("b/c.jpg"))
        // While the large file is written, while it is compared, and just before it takes its name.
        for limit in [300_000, 1_000_000, 1_500_000] {
            await #expect(processExitsWith: .signal(SIGKILL)) {
                [
                    environment = shelf.sandbox.environment as [String: String], folder = shelf.files.folder as String,
                    limit = limit as Int
                ] in
                let configuration = try StoreConfiguration.load(app: Sandbox.app, environment: environment)
                let stores = try await Stores.open(configuration, plugins: [.vault, .preferences])
                _ = try await ProtectedFiles(stores, folder: folder).unprotect { [limit] in
                    if $0.completed >= limit { kill(getpid(), SIGKILL) }
                }
            }
            let left = try onDisk()
            #expect(left["a.jpg"] == originals["a.jpg"] && left["b/c.jpg"] == sealed)
            #expect(left.count == originals.count + 1, "the draft shows that the kill came in the middle")
        }
        #expect(try await shelf.files.unprotect().changed == ["b/c.jpg", "b/empty", "d"])
        #expect(try onDisk() == originals)
    }

    @Test func whatCannotBeDecryptedStaysAndADryRunSaysSo() async throws {
        let cut = try Data(contentsOf: shelf.url("b/c.jpg")).dropLast(20)
        try cut.write(to: shelf.url("b/c.jpg"))
        try await shelf.files.write(Data(contentsOf: shelf.url("a.jpg")), to: "twice")
        link(shelf.url("d").path, "\(shelf.sandbox.home.path)/link")
        var expected = try onDisk()
        let preview = try await shelf.files.previewUnprotect()
        #expect(try onDisk() == expected)
        #expect(try await shelf.files.unprotect() == preview)
        #expect(
            preview.failures.map { "\($0.name) \($0.error.code)" }
                == ["b/c.jpg damaged", "d unsupported", "twice unsupported"])
        for name in ["a.jpg", "b/empty"] { expected[name] = originals[name] }
        #expect(try onDisk() == expected)
    }

    @Test func aFileThatChangesMeanwhileKeepsItsNewContent() async throws {
        let url = shelf.url("b/c.jpg")
        let report = try await shelf.files.unprotect { progress in
            if (1_000_000..<1_400_000).contains(progress.completed) {
                try? Data("newer".utf8).write(to: url, options: .atomic)
            }
        }
        #expect(report.failures.map(\.error.code) == [.conflict])
        #expect(try Data(contentsOf: url) == Data("newer".utf8))
    }

    @Test func aLockedStoreStopsItBeforeAnyFileAndNotTheList() async throws {
        let before = try onDisk()
        try await shelf.stores.lock()
        #expect(try await shelf.sandbox.keyberth("file", "unprotect", shelf.files.folder).status == 4)
        #expect(try onDisk() == before)
        let found = try await shelf.files.list()
        #expect(found.map(\.name) == originals.keys.sorted())
        #expect(found.map(\.size) == [100, 1_500_000, 0, 65_536])
        #expect(found.map(\.protection) == Protection.all)
    }
}
