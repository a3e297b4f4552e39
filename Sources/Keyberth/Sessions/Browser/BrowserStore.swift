import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Browser sessions in a store with an index. A session is one record, whose id the caller has made by hashing.
package struct BrowserStore: Sendable {
    package struct Session: Sendable {
        package var record: BrowserRecord
        package let content: Secret
    }

    let storage: SessionStorage
    let store: any IndexedStore
    package let timeouts: BrowserTimeouts

    package init(_ storage: SessionStorage, timeouts: BrowserTimeouts) throws {
        guard let store = storage.indexed else {
            throw StoreError(
                .unsupported, "Browser sessions need the vault or PostgreSQL. Set sessions.backend to one.")
        }
        guard timeouts.idle > 0, timeouts.lifetime > 0 else {
            throw StoreError(.invalidInput, "A browser session's idle time-out and lifetime must be more than zero.")
        }
        (self.storage, self.store, self.timeouts) = (storage, store, timeouts)
    }

    /// The session, or nil if it has ended. One that has expired is removed first, so that the answer stays true
    /// whatever a rival's renewal or the clock does next.
    func session(_ id: SecretID) async throws -> Session? {
        while true {
            let (outcome, fence): (ReadOutcome<StoredSecret>, JournalEntry?) = try await store.read(
                id, andEntryOf: .store)
            try await storage.fence.check(afterReading: fence)
            guard let stored = try outcome.get() else { return nil }
            await storage.backendRecord.noteContent(of: storage.store)
            let record: BrowserRecord = try BrowserRecord(id, stored: stored.details, version: stored.version)
            guard hasExpired(record) else { return Session(record: record, content: stored.value) }
            var batch: BrowserBatch = BrowserBatch()
            batch.end(record, as: .expired, ifUnchanged: true)
            if try await storage.apply(batch, to: store) { return nil }
        }
    }

    func requiredSession(_ id: SecretID?) async throws -> Session {
        guard let id, let session = try await session(id) else { throw Self.ended }
        return session
    }

    /// The account's sessions, with those that have expired. It works while the store is locked.
    func records(of account: AccountID) async throws -> [BrowserRecord] {
        try Self.sessions(among: await store.browserRecords(of: account))
    }

    static func sessions(among listed: [SecretID: SecretDetails]) throws -> [BrowserRecord] {
        try listed.filter(\.key.isBrowserSession).map { try BrowserRecord($0, stored: $1, version: nil) }
    }

    func hasExpired(_ record: BrowserRecord) -> Bool { record.expiry(under: timeouts) <= storage.now() }

    /// Commits what `plan` adds to the batch, and runs it again while rivals come between. Callers in this process
    /// take turns at one `record`, or most of their tries would be in vain.
    func change<Value>(_ record: SecretID, _ plan: (inout BrowserBatch) async throws -> Value) async throws -> Value {
        let deadline: Deadline = Deadline(after: storage.timeout)
        try await storage.turns.take(record, until: deadline)
        defer { storage.turns.pass(record) }
        var pause: Backoff = Backoff(from: .microseconds(500), to: .milliseconds(20))
        while true {
            var batch: BrowserBatch = BrowserBatch()
            let value: Value
            // A store that a migration has emptied would pass for one in which everything has ended.
            do { value = try await plan(&batch) } catch let error as StoreError where error.code == .signedOut {
                try await storage.fence.checkReadable()
                throw error
            }
            if batch.batch.records.isEmpty { try await storage.fence.checkReadable() }
            if try await storage.apply(batch, to: store) { return value }
            try deadline.checkAfterConflict()
            try await Task.sleep(for: pause.next())
        }
    }

    static let ended: StoreError = StoreError(
        .signedOut, "The browser session has ended, or never was. Begin a new one.")
}

extension IndexedStore {
    /// The account's sessions, and the owner of its own snapshots.
    func browserRecords(of account: AccountID) async throws -> [SecretID: SecretDetails] {
        var selection: ListSelection = ListSelection(.browser)
        selection.attribute = (SecretDetails.userAttribute, account.description)
        let found: [SecretListing] = try await Page.all { try await list(selection, after: $0, limit: nil) }
        return Dictionary(found.map { ($0.id, $0.details) }) { $1 }
    }
}
