/// A store that holds another store's key, in a place that may lose a write or be replaced as a whole.
public protocol KeyHoldingStore: ErasableStore {
    /// Nil if the provider saves a write before it answers. Otherwise a number that stays the same until the provider
    /// restarts, so that what is still there under another number is known to have been saved.
    func unsavedRun() async throws -> UInt64?

    /// Whether the place that was written to has been deleted or emptied, as opposed to being closed or away.
    func isLostForGood() async throws -> Bool

    /// Takes up the place that was written to again, if it is there and has lost all that it held. Says whether it did.
    func reclaim() async throws -> Bool
}
