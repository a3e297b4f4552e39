import Synchronization

/// Keeps open, for reading, whichever file a path names. Each use costs one `stat`, and it makes nothing.
package final class FollowedFile: Sendable {
    package struct Opened: Sendable {
        package let file: OpenFile
        /// Random, and new for each file that takes the path.
        package let salt: UInt64
        fileprivate let identity: FileStatus.Identity
    }

    package let path: String
    private let opened: Mutex<Opened?> = Mutex(nil)

    package init(_ path: String) { self.path = path }

    /// The file that was at the path when it was last found.
    package var last: Opened? { opened.withLock { $0 } }

    /// The file that is at the path now, or nil if there is none.
    package func current() throws -> Opened? {
        guard let status = try FileStatus.of(path) else { return nil }
        if let last, last.identity == status.identity { return last }
        guard let file = try OpenFile.reading(path) else { return nil }
        let found: Opened = Opened(file: file, salt: .random(in: 0 ... .max), identity: try file.status().identity)
        opened.withLock { $0 = found }
        return found
    }
}
