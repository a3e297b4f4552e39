import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting
import Testing

@Suite struct SnapshotFileTests {
    let sandbox: Sandbox

    init() throws { sandbox = try Sandbox.configured() }

    @Test func passesTheConformanceSuite() async throws {
        try await Conformance.check(snapshotStore: sandbox.widgetStore())
    }

    @Test func anErasureDoesNotGoOnWhileAWriterCouldPutTheFileBack() async throws {
        try await sandbox.widgetStore().publish(number: 1)
        let writer = try #require(try LockFile("\(sandbox.snapshotFolder)/.lock").tryLock("snapshots.json"))
        try sandbox.configure(timeout: 1)
        #expect(try await sandbox.keyberth("erase", "--yes").errors.contains("to finish writing"))
        #expect(try await sandbox.widgetStore().numbered()?.number == 1)
        writer.release()
        try sandbox.configure()
        #expect(try await sandbox.keyberth("erase", "--yes").status == 0)
        #expect(try FileStatus.of(sandbox.snapshotFolder) == nil)
    }

    @Test func refusesSessionsAndSaysWhy() async throws {
        try sandbox.configure(sessions: #"{"backend": "Preferences"}"#)
        let error = await failure { try await sandbox.open() }
        #expect(error?.code == .configuration)
        #expect(error?.message.contains("no encryption") == true)
    }

    @Test func aPublishReturnsWhatEveryOtherReaderGets() async throws {
        let (writer, reader) = (try await sandbox.widgetStore(), try await sandbox.widgetStore())
        for number in 0..<20 {
            let snapshot = try WidgetSnapshot(content: Numbered(number: number), expiresAt: Date() + 60)
            let published = try await writer.publish(snapshot, to: .today)
            #expect(try await reader.read(.today) == .value(published))
            #expect(try await writer.read(.today) == .value(published))
        }
    }

    @Test func eightWritingProcessesLoseNothingThoughEachExitsAtOnce() async throws {
        let writers = try (0..<8).map { try sandbox.startWorker("publish-numbers", "w\($0)-#", "20", "10") }
        for writer in writers { #expect(try await writer.wait().status == 0) }
        let store = try await sandbox.widgetStore()
        #expect(try await store.widgets().count == 160)
        for writer in 0..<8 { #expect(try await store.numbered("w\(writer)-20")?.number == 20) }
    }

    @Test func manyTasksOfOneProcessLoseNothing() async throws {
        let store = try await sandbox.widgetStore()
        try await withThrowingDiscardingTaskGroup { group in
            for number in 0..<50 { group.addTask { try await store.publish(number: number, to: "w\(number)") } }
        }
        #expect(try await sandbox.widgetStore().widgets().count == 50)
    }

    @Test func aKilledWriterLeavesAWholeValueAndAllItAcknowledged() async throws {
        let store = try await sandbox.widgetStore()
        try await store.publish(number: -1, to: "bystander")
        var random = SeededGenerator(state: 1)
        for _ in 0..<20 {
            let writer = try sandbox.startWorker("publish-numbers", "today", "1000000", "2000")
            try await waitUntil("a first publish") { !writer.output.isEmpty }
            try await Task.sleep(for: .microseconds(.random(in: 0...5000, using: &random)))
            writer.kill()
            let acknowledged = try #require(writer.output.split(separator: "\n").last.flatMap { Int($0) })
            let found = try #require(try await store.numbered())
            #expect((acknowledged...acknowledged + 1).contains(found.number))
            #expect(found.text == String(repeating: "\(found.number % 10)", count: 2000))
        }
        #expect(try await store.numbered("bystander")?.number == -1)
    }

    @Test func aWriteThatRunsOutOfRoomLeavesTheOldValue() async throws {
        let store = try await sandbox.widgetStore()
        try await store.publish(number: 7)
        // A limit on file size makes the write fail half-way, as a full disk does, and needs no privilege.
        let script = "trap '' XFSZ; ulimit -f 16; exec \"$0\" publish-numbers today 1 100000"
        let outcome = try await ChildProcess.run(
            ["sh", "-c", script, Products.worker], environment: sandbox.environment)
        #expect(outcome.status == 1)
        #expect(outcome.errors.contains("Cannot write"))
        #expect(try await store.numbered()?.number == 7)
        #expect(try Folder.names(in: sandbox.snapshotFolder) == [".lock", "snapshots.json"])
    }

    @Test(arguments: [
        "", String(repeating: "\0", count: 4096), "{\"format\":1,\"snapshots\":{\n\"today\":{\"sch", "[]",
        "{\"format\":1,\"snapshots\":{\n\"today\":3\n}}\n",
    ])
    func aDamagedFileIsAnErrorUntilTheNextWriteSetsItAside(_ damage: String) async throws {
        let store = try await sandbox.widgetStore()
        let before = try await store.publish(number: 1)
        try Data(damage.utf8).write(to: URL(filePath: sandbox.snapshotFile))
        #expect(await failure { try await store.read(.today) }?.code == .damaged)
        #expect(try await store.publish(number: 2).revision > before.revision)
        #expect(try await sandbox.widgetStore().numbered()?.number == 2)
        #expect(FileManager.default.contents(atPath: sandbox.snapshotFile + ".damaged") == Data(damage.utf8))
    }

    @Test func aNewerFormatIsLeftUntouched() async throws {
        let text = #"{"format": 2, "widgets": []}"#
        try sandbox.write(text, to: sandbox.snapshotFile)
        let store = try await sandbox.widgetStore()
        #expect(await failure { try await store.read(.today) }?.code == .newerFormat)
        #expect(await failure { try await store.publish(number: 1) }?.code == .newerFormat)
        #expect(try String(contentsOfFile: sandbox.snapshotFile, encoding: .utf8) == text)
    }

    @Test func aFileOverTheLimitIsRefusedByName() async throws {
        let store = try await sandbox.widgetStore()
        let text = String(repeating: "x", count: 1_000_000)
        for number in 0..<16 { try await store.publish(number: number, text: text, to: "w\(number)") }
        let error = await failure { try await store.publish(number: 16, text: text) }
        #expect(error?.code == .tooLarge)
        #expect(error?.message.contains("16 MiB") == true)
        #expect(try await store.widgets().count == 16)
    }

    @Test(arguments: [String.Encoding.utf8, .utf16])
    func aFileSavedByAnEditorIsReadAndBecomesStrictJSONAgain(_ encoding: String.Encoding) async throws {
        let store = try await sandbox.widgetStore()
        try await store.publish(number: 5, text: "산책")
        let text = try String(contentsOfFile: sandbox.snapshotFile, encoding: .utf8)
            .replacingOccurrences(of: "\"content\"", with: "/* mine */ \"content\"")
        try text.write(toFile: sandbox.snapshotFile, atomically: true, encoding: encoding)
        try await store.publish(number: 6, to: "other")
        let jq = try await ChildProcess.run(
            ["jq", "-r", ".snapshots.today.content.text", sandbox.snapshotFile], environment: sandbox.environment)
        #expect(jq.output == "산책\n")
    }

    @Test func aSignOutLeavesNothingOfTheAccountInAnyFile() async throws {
        let stores = try await sandbox.open()
        let (ada, bob) = (try await stores.signIn("ada"), try await stores.signIn("bob"))
        var snapshot = try WidgetSnapshot(content: Numbered(number: 1, text: "ada-was-here"), owner: ada)
        try snapshot.attach(Data("ada-was-here".utf8), as: "thumbnail.png")
        try await stores.snapshots.publish(snapshot, to: .today)
        try await stores.snapshots.publish(number: 2, owner: bob, to: "bob")
        try await stores.snapshots.publish(number: 3, to: "weather")
        let draft = AtomicFile.draft(of: sandbox.snapshotFile)
        for path in [draft, sandbox.snapshotFile + ".damaged"] { try sandbox.write("ada-was-here", to: path) }
        #expect(try sandbox.files(containing: "ada-was-here").count == 4)

        try await stores.sessions.remove(AccountID("ada"))
        #expect(await failure { try await stores.snapshots.publish(snapshot, to: .today) }?.code == .signedOut)
        #expect(try sandbox.files(containing: "ada-was-here") == [])
        #expect(try await stores.snapshots.read(.today).get()?.state == .signedOut)
        #expect(try await stores.snapshots.numbered("bob")?.number == 2)
        #expect(try await stores.snapshots.numbered("weather")?.number == 3)
    }

    @Test(arguments: [true, false])
    func aSignOutClearsADamagedFileAndAKilledFirstPublish(_ isDraft: Bool) async throws {
        let stores = try await sandbox.open()
        _ = try await stores.signIn("ada")
        try sandbox.write(
            "{ada-was-here", to: isDraft ? AtomicFile.draft(of: sandbox.snapshotFile) : sandbox.snapshotFile)
        try await stores.sessions.remove(AccountID("ada"))
        #expect(try sandbox.files(containing: "ada-was-here") == [])
    }

    @Test func filesArePrivateByDefault() async throws {
        try await sandbox.widgetStore().publish(number: 1)
        #expect(try FileStatus.of(sandbox.snapshotFile)?.permissions == 0o600)
        #expect(try FileStatus.of(sandbox.snapshotFolder)?.permissions == 0o700)
    }
}
