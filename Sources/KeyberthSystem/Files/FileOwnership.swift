import Glibc

/// Gives what root makes in another user's folder to that user, so that one run under `sudo` does not lock them out.
///
/// Refusing would stop a container that runs as root on a user's volume. A failure is ignored for the same reason: a
/// root that may not give files away is a container's, and nobody else is waiting for them.
public enum FileOwnership {
    /// The user who gets what this process makes at `path`, or nil if it stays the process's own.
    public static func heir(at path: String) -> UInt32? {
        guard geteuid() == 0 else { return nil }
        let status: FileStatus? = try? FileStatus.of(Folder.nearestExisting(path), followingLinks: true)
        return status.flatMap { isUsersOwn($0) ? $0.owner : nil }
    }

    /// Hands over a folder that was just made.
    public static func handOver(folder path: String) {
        guard geteuid() == 0, let folder = openFolder(path, flags: O_NOFOLLOW) else { return }
        handOver(folder)
    }

    /// Hands over a file that was just made. One with content, or with a second name, may be root's for a reason.
    static func handOver(_ file: OpenFile) {
        guard geteuid() == 0, let own = try? file.status(), own.owner == 0,
            own.isFolder || (own.size == 0 && own.links == 1),
            let folder = openFolder(Folder.parent(of: file.path), flags: 0), let parent = try? folder.status(),
            isUsersOwn(parent)
        else { return }
        // The user can exchange a folder for a link at any moment, so this must be the folder that holds the file.
        var named: stat = stat()
        guard fstatat(folder.descriptor, Folder.lastComponent(of: file.path), &named, AT_SYMLINK_NOFOLLOW) == 0,
            FileStatus(named).identity == own.identity
        else { return }
        _ = fchown(file.descriptor, parent.owner, parent.group)
    }

    /// A folder such as /tmp is everybody's, whoever owns it.
    private static func isUsersOwn(_ folder: FileStatus) -> Bool {
        folder.owner != 0 && folder.permissions & 0o1002 != 0o1002
    }

    private static func openFolder(_ path: String, flags: Int32) -> OpenFile? {
        let descriptor: Int32 = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags)
        return descriptor < 0 ? nil : OpenFile(owning: descriptor, path: path)
    }
}
