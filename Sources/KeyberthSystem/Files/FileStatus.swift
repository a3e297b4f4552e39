import Glibc

/// What `stat` says of a file. Two equal values describe the same, unchanged file.
package struct FileStatus: Equatable, Sendable {
    /// Which file it is, whatever its name and content.
    package struct Identity: Hashable, Sendable {
        package let device: UInt64
        package let inode: UInt64
    }

    package let device: UInt64
    package let inode: UInt64
    package let size: Int
    package let owner: UInt32
    package let group: UInt32
    package let links: Int
    /// When the content was last written, in nanoseconds since 1970. Copying programs set it back.
    package let modifiedAt: Int128
    /// When anything about the file last changed, in nanoseconds since 1970.
    package let changedAt: Int128
    private let mode: UInt32

    init(_ raw: stat) {
        device = UInt64(raw.st_dev)
        inode = UInt64(raw.st_ino)
        size = Int(raw.st_size)
        owner = raw.st_uid
        group = raw.st_gid
        links = Int(raw.st_nlink)
        mode = raw.st_mode
        modifiedAt = Int128(raw.st_mtim.tv_sec) * 1_000_000_000 + Int128(raw.st_mtim.tv_nsec)
        changedAt = Int128(raw.st_ctim.tv_sec) * 1_000_000_000 + Int128(raw.st_ctim.tv_nsec)
    }

    /// Returns nil if nothing is at `path`.
    package static func of(_ path: String, followingLinks: Bool = false) throws -> FileStatus? {
        var raw: stat = stat()
        if (followingLinks ? stat(path, &raw) : lstat(path, &raw)) == 0 { return FileStatus(raw) }
        let code: Int32 = errno
        if code == ENOENT { return nil }
        throw SystemError(errno: code, "examine \(path)")
    }

    package var identity: Identity { Identity(device: device, inode: inode) }
    package var permissions: UInt32 { mode & 0o7777 }
    package var isRegular: Bool { mode & S_IFMT == S_IFREG }
    package var isFolder: Bool { mode & S_IFMT == S_IFDIR }
    package var isLink: Bool { mode & S_IFMT == S_IFLNK }
}
