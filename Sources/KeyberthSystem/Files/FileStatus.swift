import Glibc

/// What `stat` says of a file. Two equal values describe the same, unchanged file.
public struct FileStatus: Equatable, Sendable {
    /// Which file it is, whatever its name and content.
    public struct Identity: Hashable, Sendable {
        package let device: UInt64
        package let inode: UInt64
    }

    package let device: UInt64
    package let inode: UInt64
    /// The number of bytes.
    public let size: Int
    /// The owner's user number.
    public let owner: UInt32
    /// The group's number.
    public let group: UInt32
    package let links: Int
    /// When the content was last written, in nanoseconds since 1970. Copying programs set it back.
    public let modifiedAt: Int128
    /// When anything about the file last changed, in nanoseconds since 1970.
    public let changedAt: Int128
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

    /// Returns nil if nothing is at `path`. Throws if one of its folders is a link that leads nowhere.
    public static func of(_ path: String, followingLinks: Bool = false) throws -> FileStatus? {
        var raw: stat = stat()
        if (followingLinks ? stat(path, &raw) : lstat(path, &raw)) == 0 { return FileStatus(raw) }
        let code: Int32 = errno
        guard code == ENOENT else { throw SystemError(errno: code, "examine \(path)") }
        try Folder.checkLinks(to: Folder.parent(of: path))
        return nil
    }

    /// Which file it is.
    public var identity: Identity { Identity(device: device, inode: inode) }
    /// The mode, without the type.
    public var permissions: UInt32 { mode & 0o7777 }
    /// Whether it is a regular file.
    public var isRegular: Bool { mode & S_IFMT == S_IFREG }
    /// Whether it is a folder.
    public var isFolder: Bool { mode & S_IFMT == S_IFDIR }
    /// Whether it is a symbolic link.
    public var isLink: Bool { mode & S_IFMT == S_IFLNK }
}
