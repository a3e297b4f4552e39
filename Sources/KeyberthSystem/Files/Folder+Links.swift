import Glibc

extension Folder {
    /// Throws if the folder, or one above it, is a link that leads nowhere. The system reports that as it does a file
    /// that was never made, but the files may be on a disk that is not mounted.
    package static func checkLinks(to folder: String) throws {
        var raw: stat = stat()
        var path: String = folder
        while lstat(path, &raw) != 0 {
            guard errno == ENOENT, case let above = parent(of: path), above != path else { return }
            path = above
        }
        guard raw.st_mode & S_IFMT == S_IFLNK, stat(path, &raw) != 0, errno == ENOENT else { return }
        throw SystemError(
            .danglingLink, "The link \(path) leads nowhere. Mount or restore its folder, or remove the link.")
    }

    /// Where the links among the folder and those above it lead.
    package static func linkTargets(onTheWayTo folder: String) -> [String] {
        let own: String? = (try? FileStatus.of(folder))?.isLink == true ? try? resolve(folder) : nil
        let above: String = parent(of: folder)
        return (own.map { [$0] } ?? []) + (above == folder ? [] : linkTargets(onTheWayTo: above))
    }
}
