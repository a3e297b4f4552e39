import Dispatch
import Glibc

/// Signals changes to one file through inotify. The file and its folders may be missing, replaced or renamed.
final class FileWatcher: @unchecked Sendable {
    private static let events: UInt32 = UInt32(
        IN_CLOSE_WRITE | IN_MOVED_TO | IN_MOVED_FROM | IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE_SELF)

    private let inotify: OpenFile
    private let path: String
    /// For each watched folder, the names in it that lead to the file. Used on one queue only.
    private var steps: [Int32: Set<String>] = [:]

    private init(_ path: String) throws {
        self.path = path
        let action: String = "watch \(path) (see the fs.inotify limits)"
        inotify = OpenFile(owning: try systemCall(action) { inotify_init1(O_NONBLOCK | O_CLOEXEC) }, path: path)
        try watchFolders()
    }

    static func signals(for path: String) throws -> ChangeSignals {
        let watcher: FileWatcher = try FileWatcher(path)
        return AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
            nonisolated(unsafe) let source: any DispatchSourceRead = DispatchSource.makeReadSource(
                fileDescriptor: watcher.inotify.descriptor, queue: DispatchQueue(label: "keyberth.watcher"))
            source.setEventHandler {
                guard watcher.drainEvents() else { return }
                do {
                    try watcher.watchFolders()
                    continuation.yield()
                } catch {
                    continuation.finish(throwing: error)
                }
            }
            source.setCancelHandler { withExtendedLifetime(watcher) {} }
            continuation.onTermination = { _ in source.cancel() }
            source.resume()
        }
    }

    private func watchFolders() throws {
        var current: [Int32: Set<String>] = [:]
        var linksLeft: Int = 40
        try watchFolders(above: path, into: &current, linksLeft: &linksLeft)
        for watch in steps.keys where current[watch] == nil { inotify_rm_watch(inotify.descriptor, watch) }
        steps = current
    }

    /// Watches every folder above `target`, from the top down, so that one made meanwhile is not missed.
    private func watchFolders(above target: String, into current: inout [Int32: Set<String>], linksLeft: inout Int)
        throws
    {
        var chain: [String] = [target]
        while let last = chain.last, Folder.parent(of: last) != last { chain.append(Folder.parent(of: last)) }
        for child in chain.dropLast().reversed() {
            let folder: String = Folder.parent(of: child)
            let watch: Int32 = inotify_add_watch(inotify.descriptor, folder, Self.events)
            let code: Int32 = errno
            if watch >= 0 {
                current[watch, default: []].insert(Folder.lastComponent(of: child))
            } else if code != ENOENT, code != ENOTDIR, code != EACCES || child == path {
                throw SystemError(errno: code, "watch \(folder)")
            }
            // The folder that a link leads to can be replaced too, and only its own parent hears of that.
            if linksLeft > 0, let destination = Self.destination(of: child) {
                linksLeft -= 1
                try watchFolders(above: destination, into: &current, linksLeft: &linksLeft)
            }
        }
    }

    private static func destination(of link: String) -> String? {
        let bytes: [CChar] = [CChar](unsafeUninitializedCapacity: Int(PATH_MAX)) { buffer, filled in
            filled = max(0, buffer.baseAddress.map { readlink(link, $0, Int(PATH_MAX)) } ?? 0)
        }
        guard !bytes.isEmpty else { return nil }
        let text: String = String(decoding: bytes.map(UInt8.init(bitPattern:)), as: UTF8.self)
        return text.hasPrefix("/") ? text : "\(Folder.parent(of: link))/\(text)"
    }

    /// Reads the waiting events and says whether any concerns the file.
    private func drainEvents() -> Bool {
        withUnsafeTemporaryAllocation(byteCount: 16_384, alignment: 8) { buffer in
            var concernsFile: Bool = false
            while case let size = read(inotify.descriptor, buffer.baseAddress, buffer.count), size > 0 {
                var offset: Int = 0
                while offset < size {
                    let event: inotify_event = buffer.loadUnaligned(fromByteOffset: offset, as: inotify_event.self)
                    let start: Int = offset + MemoryLayout<inotify_event>.size
                    offset = start + Int(event.len)
                    let name: String = String(decoding: buffer[start..<offset].prefix { $0 != 0 }, as: UTF8.self)
                    if name.isEmpty || steps[event.wd]?.contains(name) == true { concernsFile = true }
                }
            }
            return concernsFile
        }
    }
}
