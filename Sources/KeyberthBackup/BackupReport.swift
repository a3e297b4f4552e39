#if Sodium
public import Keyberth

/// What an export wrote.
public struct ExportReport: Hashable, Sendable {
    /// The sessions in the file.
    public internal(set) var sessions: Int = 0
    /// The items in the file, and the records that hold the keys of protected files.
    public internal(set) var items: Int = 0
    /// The app's own items in the file.
    public internal(set) var secrets: Int = 0
    /// The keys of protected files in the file. The files themselves are not in it.
    public internal(set) var fileKeys: Int = 0
    /// The sessions and items that were left out because they are kept to this device.
    public internal(set) var deviceOnly: Int = 0
    /// What was left out because it is damaged.
    public internal(set) var skipped: [SkippedItem] = []
}

/// What an import did.
public struct ImportReport: Hashable, Sendable {
    /// The sessions that were added.
    public internal(set) var sessions: Int = 0
    /// The items that were added, and the records that hold the keys of protected files.
    public internal(set) var items: Int = 0
    /// The app's own items that were added.
    public internal(set) var secrets: Int = 0
    /// The keys of protected files that were added.
    public internal(set) var fileKeys: Int = 0
    /// The sessions, items and keys that the store had already, just as they are in the file.
    public internal(set) var unchanged: Int = 0
    /// What was not imported, and why.
    public internal(set) var skipped: [SkippedItem] = []
}
#endif
