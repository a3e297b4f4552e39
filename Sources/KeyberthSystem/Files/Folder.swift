import Glibc

/// Operations on folders and the names in them.
public enum Folder {
    /// The path without its last component.
    public static func parent(of path: String) -> String {
        guard let slash = path.utf8.lastIndex(of: UInt8(ascii: "/")) else { return "." }
        return slash == path.startIndex ? "/" : String(decoding: path.utf8[..<slash], as: UTF8.self)
    }

    /// The name that the path ends in.
    public static func lastComponent(of path: String) -> String {
        String(decoding: path.utf8.split(separator: UInt8(ascii: "/")).last ?? path.utf8[...], as: UTF8.self)
    }

    /// Makes the folder and its missing parents, private and durable.
    public static func make(_ path: String) throws {
        if try FileStatus.of(path, followingLinks: true)?.isFolder == true { return }
        try make(parent(of: path))
        if mkdir(path, 0o700) == 0 {
            FileOwnership.handOver(folder: path)
        } else {
            let code: Int32 = errno
            guard code == EEXIST, try FileStatus.of(path, followingLinks: true)?.isFolder == true else {
                try checkLinks(to: path)
                throw SystemError(errno: code, "make the folder \(path)")
            }
        }
        try synchronize(parent(of: path))
    }

    /// Makes the folder's list of names durable.
    public static func synchronize(_ path: String) throws {
        try OpenFile.stream(path).synchronize()
    }

    /// The names in the folder, sorted; none if it does not exist.
    public static func names(in path: String) throws -> [String] {
        guard let folder = opendir(path) else {
            let code: Int32 = errno
            guard code == ENOENT else { throw SystemError(errno: code, "list \(path)") }
            try checkLinks(to: path)
            return []
        }
        defer { closedir(folder) }
        var names: [String] = []
        while let entry = readdir(folder), let start = entry.pointer(to: \.d_name) {
            let name: String = String(cString: UnsafeRawPointer(start).assumingMemoryBound(to: CChar.self))
            if name != ".", name != ".." { names.append(name) }
        }
        return names.sorted()
    }

    /// Removes a file, a link, or a folder with all it holds. Links are not followed.
    public static func remove(_ path: String) throws {
        guard let status = try FileStatus.of(path) else { return }
        if status.isFolder {
            for name in try names(in: path) { try remove("\(path)/\(name)") }
        }
        do {
            try systemCall("remove \(path)") { status.isFolder ? rmdir(path) : unlink(path) }
        } catch let error as SystemError where error.isNotFound {
            return
        }
    }

    /// Renames a file or a folder in one step, in place of whatever has that name.
    public static func move(_ path: String, to destination: String) throws {
        try systemCall("rename \(path) to \(destination)") { rename(path, destination) }
    }

    /// The path itself if something is there, or else the nearest folder above it that exists.
    package static func nearestExisting(_ path: String) -> String {
        let above: String = parent(of: path)
        return above == path || access(path, F_OK) == 0 ? path : nearestExisting(above)
    }

    /// Throws if this process could not make anything at `path`.
    package static func checkWritable(_ path: String) throws {
        try systemCall("make \(path)") { faccessat(AT_FDCWD, nearestExisting(path), W_OK, AT_EACCESS) }
    }

    /// Makes the folder if it can, and says whether this process can make files in it.
    package static func makeIfWritable(_ path: String) -> Bool {
        (try? make(path)) != nil && (try? checkWritable(path)) != nil
    }

    /// As ``resolve(_:)``, for a path whose last steps need not exist.
    package static func resolveAsFarAsItExists(_ path: String) throws -> String {
        var (existing, missing): (String, [String]) = (path, [])
        while case let above = parent(of: existing), above != existing, access(existing, F_OK) != 0 {
            missing.append(lastComponent(of: existing))
            existing = above
        }
        let resolved: String = try resolve(existing)
        return ([resolved == "/" && !missing.isEmpty ? "" : resolved] + missing.reversed()).joined(separator: "/")
    }

    /// The absolute path of something that exists, with links resolved.
    package static func resolve(_ path: String) throws -> String {
        guard let resolved = realpath(path, nil) else { throw SystemError(errno: errno, "find \(path)") }
        defer { free(resolved) }
        return String(cString: resolved)
    }
}
