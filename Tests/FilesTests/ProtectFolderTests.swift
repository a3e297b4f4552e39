import Foundation
import Keyberth
import KeyberthFiles
import KeyberthSystem
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct ProtectFolderTests {
    let shelf: Shelf
    let originals: [String: Data]

    init() async throws {
        shelf = try await Shelf(folder: "photos")
        originals = [
            "a.jpg": try noise(100), "b/c.jpg": try noise(2_500_000), "b/empty": Data(),
            "산책".decomposedStringWithCanonicalMapping: try noise(65_536),
        ]
        for (name, content) in originals {
            try AtomicFile.write(Array(content), to: "\(shelf.files.folder)/\(name)", underLock: false)
        }
    }

    private func expectAll(have protection: Protection) async throws {
        for (name, content) in originals {
            #expect(try await shelf.files.read(name) == .value(content))
            #expect(try await shelf.files.protection(of: name) == protection)
        }
    }

    @Test func convertsPlainFilesAndThenChangesTheirClass() async throws {
        let day = Date(timeIntervalSince1970: 1e9)
        try FileManager.default.setAttributes([.modificationDate: day], ofItemAtPath: shelf.url("a.jpg").path)
        try await shelf.files.setExcludedFromBackups(true)
        for protection in [Protection.afterFirstUnlock, .writableWhenLocked, .writableWhenLocked] {
            let size = try originals.keys.reduce(0) { try $0 + Data(contentsOf: shelf.url($1)).count }
            let steps = Mutex<[WorkProgress]>([])
            let report = try await shelf.files.protect(as: protection) { step in steps.withLock { $0.append(step) } }
            #expect((report.total, report.succeeded, report.failures) == (4, 4, []))
            let completed = steps.withLock { $0.map(\.completed) }
            #expect(completed == completed.sorted())
            #expect(completed.last == size)
            try await expectAll(have: protection)
        }
        #expect(
            try FileManager.default.attributesOfItem(atPath: shelf.url("a.jpg").path)[.modificationDate] as? Date == day
        )
        #expect(try Data(contentsOf: shelf.url("CACHEDIR.TAG")).starts(with: "Signature".utf8))
    }

    @Test func canBeRunAgainAfterAKill() async throws {
        // While the large file is written, and while it is compared.
        for bytes in [500_000, 2_000_000] {
            let worker = try shelf.sandbox.startWorker("protect-until", shelf.files.folder, "A", "\(bytes)")
            #expect(try await worker.wait().status == 137)
            #expect(try Data(contentsOf: shelf.url("b/c.jpg")) == originals["b/c.jpg"])
        }
        #expect(try await shelf.files.protect(as: .whenUnlocked).succeeded == 4)
        try await expectAll(have: .whenUnlocked)
        #expect(try shelf.sandbox.files(in: shelf.files.folder).count == 4)
    }

    @Test func whatCannotBeConvertedIsReportedAndLeftAlone() async throws {
        try await shelf.files.write(noise(70_000), to: "cut", protection: .always)
        let cut = try Data(contentsOf: shelf.url("cut")).dropLast(20)
        try cut.write(to: shelf.url("cut"))
        let outside = try shelf.sandbox.write("outside", to: "outside")
        link(outside, shelf.url("hard").path)
        symlink(outside, shelf.url("soft").path)
        mkfifo(shelf.url("pipe").path, 0o600)
        let report = try await shelf.files.protect(as: .afterFirstUnlock)
        #expect((report.total, report.succeeded, report.skipped.map(\.name)) == (6, 4, ["pipe", "soft"]))
        #expect(report.failures.map { "\($0.name) \($0.error.code)" } == ["cut damaged", "hard unsupported"])
        #expect(try Data(contentsOf: shelf.url("cut")) == cut)
        #expect(try String(contentsOfFile: outside, encoding: .utf8) == "outside")
    }

    @Test func aFileThatChangesMeanwhileKeepsItsNewContent() async throws {
        let url = shelf.url("b/c.jpg")
        let report = try await shelf.files.protect(as: .always) { progress in
            if (2_000_000..<2_400_000).contains(progress.completed) {
                try? Data("newer".utf8).write(to: url, options: .atomic)
            }
        }
        #expect(report.failures.map(\.error.code) == [.conflict])
        #expect(try Data(contentsOf: url) == Data("newer".utf8))
    }

    @Test func nothingIsReplacedWhileItCouldNotBeReadBack() async throws {
        try await shelf.files.prepareForLockedWrites()
        try await shelf.stores.lock()
        #expect(await failure { try await shelf.files.protect(as: .writableWhenLocked) } == .locked)
        #expect(try Data(contentsOf: shelf.url("a.jpg")) == originals["a.jpg"])
    }

    @Test func theSnapshotsAreNeverEncrypted() async throws {
        var configuration = try shelf.sandbox.configuration()
        let folder = "\(shelf.sandbox.home.path)/widgets"
        configuration.snapshots.options["folder"] = folder
        let stores = try await Stores.open(configuration, plugins: [.vault, .preferences])
        try await stores.snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
        #expect(
            await failure { try await ProtectedFiles(stores, folder: folder).protect(as: .always) } == .invalidInput)
    }

    @Test func thePreviousKeyIsNeverEncrypted() async throws {
        var configuration = try shelf.sandbox.configuration()
        configuration.sessions.keyFile = try shelf.sandbox.write(String(repeating: "5a", count: 32), to: "new/key")
        let previous = try shelf.sandbox.write(String(repeating: "6b", count: 32), to: "old/key")
        configuration.sessions.previousKeyFile = previous
        let stores = try await Stores.open(configuration, plugins: [.vault, .preferences])
        let files = ProtectedFiles(stores, folder: Folder.parent(of: previous))
        #expect(await failure { try await files.protect(as: .always) } == .invalidInput)
    }

    @Test func theStoreItselfIsNeverEncrypted() async throws {
        try await shelf.files.prepareForLockedWrites()
        let sandbox = shelf.sandbox
        for folder in [
            sandbox.home.path, sandbox.dataFolder, sandbox.keyFolder, "\(sandbox.home.path)/config",
            "\(sandbox.home.path)/none",
        ] {
            #expect(
                await failure { try await ProtectedFiles(shelf.stores, folder: folder).protect(as: .always) }
                    == .invalidInput)
        }
    }
}
