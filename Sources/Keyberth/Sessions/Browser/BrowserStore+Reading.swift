import KeyberthSystem

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension BrowserStore {
    /// Reads a session, and renews its idle time if a tenth of that has passed.
    package func read(_ id: SecretID?) async throws -> ReadOutcome<Session> {
        try await storage.probe.read(.readBrowserSession, protection: \.record.details.protection) {
            do {
                guard let id, let session = try await session(id) else { return .missing }
                let isDue: Bool = session.record.isDueForRenewal(at: storage.now(), under: timeouts)
                return .value(isDue ? await renewed(session) : session)
            } catch {
                return try ReadOutcome(catching: error)
            }
        }
    }

    /// The one that was seen last comes first.
    package func devices(of account: AccountID) async throws -> [BrowserRecord] {
        try await storage.fence.reading { try await records(of: account) }.filter { !hasExpired($0) }.sorted {
            ($0.seenAt, $0.device.description) > ($1.seenAt, $1.device.description)
        }
    }

    /// The read stands whether or not this works, and does not wait long for it. A later read tries again.
    private func renewed(_ session: Session) async -> Session {
        let id: SecretID = session.record.id
        // Whoever has the turn is renewing, updating or ending it.
        guard storage.turns.tryTake(id) else { return session }
        var record: BrowserRecord = session.record
        record.renew(at: storage.now(), under: timeouts)
        let (renewal, done): (StoreBatch.Record, Promise<Bool>) = (record.writing(session.content), Promise())
        storage.lifeCycle.start { [storage, store] in
            let isApplied: Bool? = try? await storage.probe.measure(.renewBrowserSession, protection: nil) {
                // A migration that misses this write loses no more than the renewal.
                try await storage.fence.bindingState() == nil
                    ? try await store.apply(StoreBatch(records: [renewal])) : false
            }
            storage.turns.pass(id)
            done.settle(.success(isApplied == true))
        }
        let isApplied: Bool? = try? await done.value(
            until: Deadline(after: storage.timeout / 10), waitingFor: "a renewal")
        return isApplied == true ? Session(record: record, content: session.content) : session
    }
}
