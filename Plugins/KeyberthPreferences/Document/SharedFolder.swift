import Glibc
import Keyberth
import KeyberthPluginKit

/// The folder of a preferences file: private, or in a place of the user's choosing and readable by a Unix group.
struct SharedFolder: Sendable {
    let path: String
    let group: String?
    /// The app's data folder, if this one is elsewhere. What root makes here goes to that folder's user.
    private let dataFolder: String?

    init(private path: String) {
        self.path = path
        group = nil
        dataFolder = nil
    }

    /// The folder for snapshots, from the options `folder` and `group`.
    init(_ context: BackendContext) throws {
        try context.settings.checkOptions(known: ["folder", "group"])
        let chosen: String? = context.settings.options["folder"]
        group = context.settings.options["group"]
        guard chosen?.hasPrefix("/") != false, chosen?.utf8.contains(0) != true else {
            throw StoreError(.configuration, "snapshots.options.folder must be an absolute path. Write it out in full.")
        }
        guard group == nil || chosen != nil else {
            throw StoreError(
                .configuration,
                "snapshots.options.group has no effect in the app's data folder, which is private. "
                    + "Set snapshots.options.folder to a folder that the group can reach.")
        }
        // The app gets a folder of its own in the chosen one, so that changing its mode or erasing it harms nothing.
        let parent: String? = chosen.map { $0.split(separator: "/").map { "/\($0)" }.joined() }
        path = parent.map { "\($0)/\(context.group)" } ?? "\(context.dataFolder)/widgets"
        dataFolder = chosen == nil ? nil : context.dataFolder
    }

    /// Gives a chosen folder the configured access, and returns the group's number. Only writers call it.
    func prepare(within timeout: Duration) async throws -> UInt32? {
        guard let dataFolder else { return nil }
        return try await BlockingQueue(path).perform(within: timeout) { _ in
            let readers: UInt32? = try group.map(Self.number)
            try Self.own(path, readers: readers, heir: FileOwnership.heir(at: dataFolder))
            return readers
        }
    }

    /// Makes sure that `path` is a real folder of this user's, which only `readers` can read besides.
    /// Root also writes for `heir`, and for the user whose folder it is in.
    static func own(_ path: String, readers: UInt32?, heir: UInt32? = nil) throws {
        try make(path, readers: readers, heir: heir)
        guard let status = try FileStatus.of(path), status.isFolder,
            [geteuid(), heir, FileOwnership.heir(at: Folder.parent(of: path))].contains(status.owner)
        else {
            throw StoreError(
                .system, "\(path) is a link or belongs to another user. Write as its owner, or move it away.")
        }
        let mode: UInt32 = readers == nil ? 0o700 : 0o750
        if status.permissions != mode || (readers ?? status.group) != status.group {
            try setAccess(of: path, mode: mode, group: readers)
        }
    }

    private static func make(_ path: String, readers: UInt32?, heir: UInt32?) throws {
        guard try FileStatus.of(path) == nil else { return }
        if readers == nil, heir == nil { return try Folder.make(path) }
        let parent: String = Folder.parent(of: path)
        try make(parent, readers: readers, heir: heir)
        // It gets its name last, so that a waiting widget never finds a folder that it may not read.
        let draft: String = "\(parent)/.keyberth-\(String(UInt64.random(in: 0 ... .max), radix: 16)).tmp"
        guard mkdir(draft, 0o700) == 0 else { throw SystemError(errno: errno, "make the folder \(path)") }
        defer { rmdir(draft) }
        FileOwnership.handOver(folder: draft)
        if let heir { _ = lchown(draft, heir, gid_t.max) }
        if let readers, lchown(draft, uid_t.max, readers) != 0 {
            throw StoreError(
                .configuration,
                "Cannot give \(path) to the group \(readers). Make this user a member of snapshots.options.group.")
        }
        if readers != nil { try setAccess(of: draft, mode: 0o750, group: nil) }
        do { try Folder.move(draft, to: path) } catch { if try FileStatus.of(path) == nil { throw error } }
        try Folder.synchronize(parent)
    }

    private static func setAccess(of folder: String, mode: UInt32, group: UInt32?) throws {
        if let group, lchown(folder, uid_t.max, group) != 0 {
            throw SystemError(errno: errno, "change the group of \(folder)")
        }
        if chmod(folder, mode) != 0 { throw SystemError(errno: errno, "change the mode of \(folder)") }
    }

    private static func number(of name: String) throws -> UInt32 {
        if let number = UInt32(name), number != .max { return number }
        var entry: Glibc.group = Glibc.group()
        var found: UnsafeMutablePointer<Glibc.group>?
        for size in [1 << 12, 1 << 20] {
            var buffer: [CChar] = [CChar](repeating: 0, count: size)
            if getgrnam_r(name, &entry, &buffer, size, &found) == 0, found != nil { return entry.gr_gid }
        }
        throw StoreError(
            .configuration,
            "snapshots.options.group names \(PlainText.quoted(name)), which is not a Unix group. Make it with groupadd."
        )
    }
}
