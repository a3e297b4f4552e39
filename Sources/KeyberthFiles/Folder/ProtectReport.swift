#if Sodium
public import Keyberth

/// What ``ProtectedFiles/protect(as:progress:)`` or ``ProtectedFiles/unprotect(progress:)`` did or, in a preview,
/// would do.
public struct ProtectReport: Hashable, Sendable {
    /// A file that was left as it was.
    public struct Failure: Hashable, Sendable {
        /// Its path within the folder.
        public let name: String
        /// Why.
        public let error: StoreError
    }

    /// The files that are now as asked, including those that were before.
    public internal(set) var succeeded: Int = 0
    /// Those among them that were rewritten, by their paths within the folder.
    public internal(set) var changed: [String] = []
    /// The files, and the unreadable folders, that are not as asked.
    public internal(set) var failures: [Failure] = []
    /// The links, pipes and devices, by their paths within the folder. They were neither followed nor counted.
    public internal(set) var skipped: [SkippedItem] = []

    /// The files that were tried.
    public var total: Int { succeeded + failures.count }
}
#endif
