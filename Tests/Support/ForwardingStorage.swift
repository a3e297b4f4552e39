#if SecretService && Vault && Postgres
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// A storage that hands every call to another, so that a test's own has only what it does differently.
/// It passes on the log, the versions or the place if it is declared to have them.
package protocol ForwardingStorage: SealedStorage {
    var base: any SealedStorage { get }

    /// Wraps each call for the header or the rows. By default it only makes the call.
    func forward<Value>(_ call: StorageCall, _ body: () async throws -> Value) async throws -> Value
}

package enum StorageCall: Sendable {
    case header, replaceHeader, rows, apply, prepareRewrite, discardPreparedRewrite, rewriteAll, erase
}

extension ForwardingStorage {
    package var name: String { base.name }
    package var locks: any NamedLocks { base.locks }

    package func forward<Value>(_ call: StorageCall, _ body: () async throws -> Value) async throws -> Value {
        try await body()
    }

    package func header() async throws -> StoredHeader? { try await forward(.header) { try await base.header() } }
    package func erase() async throws { try await forward(.erase) { try await base.erase() } }
    package func changeSignals() async throws -> ChangeSignals? { try await base.changeSignals() }
    package func close() async { await base.close() }

    package func replaceHeader(_ old: StoredHeader?, with new: StoredHeader) async throws -> Bool {
        try await forward(.replaceHeader) { try await base.replaceHeader(old, with: new) }
    }

    package func rows(_ query: RowQuery) async throws -> RowSet {
        try await forward(.rows) { try await base.rows(query) }
    }

    package func apply(_ batch: [RowChange], epoch: Int64) async throws -> RowChange.Outcome {
        try await forward(.apply) { try await base.apply(batch, epoch: epoch) }
    }

    package func prepareRewrite(
        from old: StoredHeader, limit: Int, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    )
        async throws -> WorkProgress?
    {
        try await forward(.prepareRewrite) { try await base.prepareRewrite(from: old, limit: limit, transform) }
    }

    package func discardPreparedRewrite() async throws {
        try await forward(.discardPreparedRewrite) { try await base.discardPreparedRewrite() }
    }

    package func rewriteAll(
        from old: StoredHeader, to new: StoredHeader, _ transform: @escaping @Sendable (SealedRow) throws -> SealedRow
    ) async throws -> Bool {
        try await forward(.rewriteAll) { try await base.rewriteAll(from: old, to: new, transform) }
    }
}

extension ForwardingStorage where Self: EventStorage {
    private var log: any EventStorage { base as! any EventStorage }

    package func lastEventPosition() async throws -> Int64 { try await log.lastEventPosition() }
    package func removeEvents(through position: Int64) async throws { try await log.removeEvents(through: position) }

    package func events(from position: Int64, limit: Int) async throws -> [StoredEvent] {
        try await log.events(from: position, limit: limit)
    }
}

extension ForwardingStorage where Self: VersionedStorage {
    package func version(ofAccount hash: [UInt8]?) -> UInt64? {
        (base as! any VersionedStorage).version(ofAccount: hash)
    }
}

extension ForwardingStorage where Self: RelocatableStorage {
    private var place: any RelocatableStorage { base as! any RelocatableStorage }

    package func recognize(identity: Int64) async throws { try await place.recognize(identity: identity) }
    package func allowRelocation() { place.allowRelocation() }
}
#endif
