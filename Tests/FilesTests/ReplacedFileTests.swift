import Foundation
import Keyberth
import KeyberthFiles
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct ReplacedFileTests {
    private let content = Data("photo".utf8)

    @Test(arguments: [Backend.vault, .passphraseVault, .keyring, .postgres], [false, true])
    func aReplacedPublicKeyIsNoticedAtTheNextUnlock(_ backend: Backend, keepingItsName: Bool) async throws {
        let running = try await backend.start()
        let stores = try await running.open()
        let (files, request) = (ProtectedFiles(stores), UnlockRequest(passphrase: Secret(Backend.passphrase)))
        try await files.prepareForLockedWrites()
        try await stores.lock()
        let name = try #require(try Folder.names(in: running.sandbox.keyFolder).first { $0.hasPrefix("files-") })
        let url = URL(filePath: "\(running.sandbox.keyFolder)/\(name)")
        let right = try Data(contentsOf: url)
        let kept = keepingItsName ? 17 : 1
        let body = Array(right.prefix(kept) + (try noise(49 - kept)))
        try Data(body + withUnsafeBytes(of: stableHash(Hex.encode(body)), Array.init)).write(to: url)

        let error = await #expect(throws: StoreError.self) { try await stores.unlock(request) }
        #expect(error?.code == .damaged && error?.message.contains(name) == true)
        #expect(try Data(contentsOf: url) == right)
        try await stores.lock()
        try await files.write(content, to: "photo", protection: .writableWhenLocked)
        try await stores.unlock(request)
        #expect(try await files.read("photo") == .value(content))
    }

    @Test func aKeyThatWasAddedWhileLockedIsWarnedOfAndPutAside() async throws {
        let shelf = try await Shelf()
        try await shelf.files.prepareForLockedWrites()
        try await shelf.stores.lock()
        try Folder.remove("\(shelf.sandbox.keyFolder)/files-vault.pub")
        try await shelf.files.write(content, to: "photo", protection: .writableWhenLocked)
        let outcome = try await shelf.sandbox.keyberth("unlock")
        #expect(outcome.status == 0 && outcome.errors.contains("was replaced"), "\(outcome.errors)")
        #expect(try await shelf.sandbox.keyberth("unlock").errors == "")
        #expect(try await shelf.files.read("photo") == .value(content))
    }

    @Test func aFileWhoseFolderIsReplacedInMidWriteFailsAndKeepsTheOldOne() async throws {
        let shelf = try await Shelf()
        try await shelf.files.write(content, to: "photo")
        let writer = try await shelf.files.create("photo")
        try await writer.write(noise(100_000))
        try Folder.move(shelf.files.folder, to: "\(shelf.sandbox.home.path)/aside")
        try FileManager.default.copyItem(atPath: "\(shelf.sandbox.home.path)/aside", toPath: shelf.files.folder)
        #expect(await failure { try await writer.close() } == .system)
        #expect(try await shelf.files.read("photo") == .value(content))
    }
}
