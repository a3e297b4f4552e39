/// What erasing an app's data did not remove.
public struct ErasureReport: Hashable, Sendable {
    /// What is still in the app's folders, each named by its path, and any former store that was not erased.
    /// A folder that Keyberth does not know is named once, without what it holds.
    public internal(set) var left: [SkippedItem] = []
}
