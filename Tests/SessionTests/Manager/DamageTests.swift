import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct DamageTests {
    private func spoil(_ rig: Rig, with entry: JournalEntry?) async throws {
        try await rig.stores.sessions.save(rig.session("old"), for: rig.ada)
        let journal = rig.stores.storage.journal
        #expect(try await journal.replace(journal.entry(for: rig.ada), with: entry, for: rig.ada))
    }

    @Test(arguments: [nil, JournalEntry.damaged])
    func aLostOrDamagedEntryIsNeitherASessionNorASignOut(_ entry: JournalEntry?) async throws {
        let rig = try await Rig()
        try await spoil(rig, with: entry)
        let (manager, sessions) = (rig.manager(), try await rig.backend.open().sessions)
        try await manager.finishPendingWork()
        try await manager.prune()
        rig.backend.faults.fail(.write, with: .system)
        #expect(try await code { try await sessions.save(rig.session("failed"), for: rig.ada) } == .system)
        try await manager.finishPendingWork()
        #expect(try await code { try await sessions.read(rig.ada) } == .damaged)
        #expect(try await code { try await sessions.owner(for: rig.ada) } == .damaged)
        #expect(try await code { try await manager.accessToken(for: rig.ada) } == .damaged)
        #expect(try await sessions.accounts() == [rig.ada])
    }

    @Test(arguments: [nil, JournalEntry.damaged], [false, true])
    func signingInOrOutMendsIt(_ entry: JournalEntry?, bySigningIn: Bool) async throws {
        let rig = try await Rig()
        try await spoil(rig, with: entry)
        if bySigningIn {
            try await rig.manager().signIn(rig.session("new"), as: rig.ada)
        } else {
            #expect(try await rig.manager().signOut(rig.ada).isEmpty && rig.revoked == ["old"])
        }
        #expect(try await rig.stores.sessions.read(rig.ada).get()?.accessToken == (bySigningIn ? Secret("new") : nil))
        #expect(try await rig.records(of: rig.ada) == (bySigningIn ? 1 : 0))
    }

    @Test func aJournalInTheKeyFolderTakesNoneOfItsOwnFilesForALostOne() async throws {
        let sandbox = try Sandbox()
        let folder = "\(sandbox.dataFolder)/journal-outside"
        let journal = FileJournal(folder: folder, keyFolder: sandbox.dataFolder, timeout: .seconds(60))
        for _ in 0..<2 {
            try Folder.remove("\(folder)/exists")
            try await journal.update(AccountID("ada")) { $0 = .signedIn(Generation()) }
        }
        #expect(try Folder.names(in: folder).count { $0.hasSuffix(".json") } == 1)
    }

    @Test func aRecordThatIsGoneIsDamage() async throws {
        let rig = try await Rig()
        try await rig.stores.sessions.save(rig.session("t"), for: rig.ada)
        let store = rig.stores.storage.store
        for listing in try await store.list(service: nil, account: "ada") {
            try await store.remove(listing.id, expecting: nil)
        }
        #expect(try await code { try await rig.stores.sessions.read(rig.ada) } == .damaged)
    }

    @Test(arguments: ["", "\0\0\0\0", "{}", #"{"ada":{"format":1,"curent":"00"}}"#, #"{"bob":{"format":1}}"#])
    func aSpoiledJournalFileReadsAsDamage(_ content: String) async throws {
        let sandbox = try Sandbox()
        let (journal, ada) = (FileJournal(folder: sandbox.dataFolder, timeout: .seconds(60)), try AccountID("ada"))
        try await journal.update(ada) { $0 = .signedIn(Generation()) }
        let name = try #require(Folder.names(in: sandbox.dataFolder).first { $0.hasSuffix(".json") })
        try sandbox.write(content, to: "\(sandbox.dataFolder)/\(name)")
        #expect(try await journal.entry(for: ada) == .damaged)
        try await journal.update(ada) { $0.signOut(at: Date(), revoking: false) }
        #expect(try await journal.entry(for: ada)?.signedOutAt != nil)

        let newer = #"{"ada":{"format":2}}"#
        let path = try sandbox.write(newer, to: "\(sandbox.dataFolder)/\(name)")
        #expect(try await code { try await journal.update(ada) { $0 = .empty } } == .newerFormat)
        #expect(try sandbox.files()[path] == Data(newer.utf8))
    }
}
