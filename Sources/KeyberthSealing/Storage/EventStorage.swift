#if Sodium
/// A storage with a log, which gives its store the feed of session events.
///
/// The step that applies a batch also adds each change's ``RowChange/events``. They get positions that count up from 1
/// with no holes, and those of a batch come after those of every batch that had been applied before it was sent.
/// A rekey leaves the log as it is, and an erasure removes it.
public protocol EventStorage: SealedStorage {
    /// The first events at `position` or later, in order.
    func events(from position: Int64, limit: Int) async throws -> [StoredEvent]

    /// The position of the latest event, or 0 if there has been none.
    func lastEventPosition() async throws -> Int64

    /// Removes the events up to `position`, which is never the latest one's.
    func removeEvents(through position: Int64) async throws
}

/// One encrypted event in a storage's log.
public struct StoredEvent: Sendable {
    /// Its number in the log.
    public let position: Int64
    /// What was stored.
    public let bytes: [UInt8]

    /// Makes an event from what was stored.
    public init(position: Int64, bytes: [UInt8]) {
        self.position = position
        self.bytes = bytes
    }
}
#endif
