import Synchronization

/// Keeps open, for reading, whichever file a path names. Each use costs one `stat`, and it makes nothing.
public final class FollowedFile: Sendable {
    package let path: String
    private let opened: Mutex<OpenFile?> = Mutex(nil)

    /// The file need not exist.
    public init(_ path: String) { self.path = path }

    /// The file that was at the path when it was last found.
    package var last: OpenFile? { opened.withLock { $0 } }

    /// The file that is at the path now, or nil if there is none. It is the same object until the file is replaced.
    public func current() throws -> OpenFile? {
        if let last, try last.isAtPath() { return last }
        guard let file = try OpenFile.reading(path) else { return nil }
        opened.withLock { $0 = file }
        return file
    }
}
