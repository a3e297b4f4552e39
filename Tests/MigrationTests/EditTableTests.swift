import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import Keyberth

/// Every state of the recorded database against every store that an edit of the configuration may name.
@Suite struct EditTableTests {
    enum Old: CaseIterable {
        case empty, sessions, item, sharedItem
        /// Another machine has migrated it to another database.
        case migrated
        /// It has sessions, and its address no longer answers.
        case silent
    }

    enum New: CaseIterable {
        case respelled, wholeCopy, olderCopy, otherData, empty, unmade, incoming, movedAway, unreachable, vault
    }

    /// A column for each case of `New`: it opens, or the error is `configuration`, `migrated` or `unreachable`.
    private static let table: [Old: String] = [
        // The backend itself refuses a database without the store, on a machine that has used another.
        .empty: "      o o o o o c m m u o",
        .sessions: "   o o c c c c c m u c",
        .item: "       o o c c c c c m u c",
        .sharedItem: " o o c c c c c m u c",
        .migrated: "   m m o o o c m m u c",
        .silent: "     o o o o c c m m u c",
    ]
    private static let codes: [Substring: StoreError.Code] = ["c": .configuration, "m": .migrated, "u": .unreachable]
    private static let groups = #""accessGroups": ["G"]"#

    @Test(arguments: Old.allCases) func eachEditGetsItsAnswerAndOnlyAnAcceptedOneIsRecorded(_ old: Old) async throws {
        let home = try await Household()
        let first = try await home.file("postgres", more: Self.groups)
        var edits = try await otherStores(for: home)
        let live = try await home.open(first)
        try await live.initialize()
        try await live.secrets.save(Secret("v"), for: item("gone"))
        try await live.secrets.remove(item("gone"))
        if ![.empty, .item, .sharedItem].contains(old) { try await live.sessions.save(session("bob"), for: bob) }
        edits[.olderCopy] = try await copy(first, for: home)
        switch old {
        case .empty: break
        case .item: try await live.secrets.save(Secret("v"), for: item("pin"))
        case .sharedItem: try await live.secrets(in: "G").save(Secret("v"), for: item("pin"))
        case .sessions, .migrated, .silent:
            try await live.sessions.remove(bob)
            try await live.sessions.save(session("ada"), for: ada)
        }
        await live.close()
        if old == .migrated {
            let other = try await Household()
            try await other.migrate(first, to: other.file("postgres", more: Self.groups))
        }
        edits[.wholeCopy] = try await copy(first, for: home)
        for (new, suffix) in [(New.respelled, "&application_name=other"), (.unreachable, "&host=/nonexistent")] {
            edits[new] = try home.load(first)
            edits[new]?.sessions.url?.append(suffix)
        }

        let path = "\(home.sandbox.dataFolder)/backend.json"
        var record = try String(contentsOfFile: path, encoding: .utf8)
        if old == .silent { record = record.replacing("/run", with: "/gone") }
        let answers = try #require(Self.table[old]).split(separator: " ")
        try #require(answers.count == New.allCases.count)
        for (new, answer) in zip(New.allCases, answers) {
            try home.sandbox.write(record, to: path)
            let error = await failure {
                let stores = try await Stores.open(#require(edits[new]), plugins: Backend.plugins)
                let listed = await failure { _ = try await stores.sessions.accounts() }
                await stores.close()
                if let listed { throw listed }
            }
            #expect(error?.code == Self.codes[answer], "\(new): \(error?.message ?? "it opened")")
            let isKept = (try? String(contentsOfFile: path, encoding: .utf8)) == record
            // The record of an empty store guards nothing.
            if old != .empty { #expect(isKept == (answer != "o"), "\(new)") }
        }
    }

    private func copy(_ file: String, for home: Household) async throws -> StoreConfiguration {
        let (server, copy) = (
            try await PrivatePostgres.shared(), try home.load(await home.file("postgres", more: Self.groups))
        )
        try await server.query(server.dump(#require(home.load(file).sessions.url)), at: #require(copy.sessions.url))
        return copy
    }

    /// The stores that have nothing to do with the recorded one. Other machines have made them.
    private func otherStores(for home: Household) async throws -> [New: StoreConfiguration] {
        var stores = [New.vault: try home.load(await home.file("vault", more: Self.groups))]
        for new in [New.otherData, .empty, .unmade, .incoming, .movedAway] {
            let (other, file) = (try await Household(), try await home.file("postgres", more: Self.groups))
            stores[new] = try home.load(file)
            if new == .unmade { continue }
            let made = try await other.open(file)
            try await made.initialize()
            if new != .empty { try await made.sessions.save(session("cy"), for: AccountID("cy")) }
            if new == .incoming { try await made.storage.fence.set(.incoming) }
            if new == .movedAway { try await other.migrate(file, to: other.file("vault", more: Self.groups)) }
            await made.close()
        }
        return stores
    }
}
