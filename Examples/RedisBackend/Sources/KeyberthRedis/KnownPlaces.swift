import Keyberth
import KeyberthPluginKit

/// The places where this machine has used the store. A place is a random name that Redis keeps through an erase, but
/// not through a flush. There can be several, because a migration uses two at once.
struct KnownPlaces: Sendable {
    let context: BackendContext
    let queue: BlockingQueue = BlockingQueue("the data folder")
    var path: String { "\(context.dataFolder)/redis\(context.holdsOnlySnapshots ? "-snapshots" : "").places" }

    /// Adds `place`, if one is given, and returns them all.
    @discardableResult func all(adding place: Bytes? = nil) async throws -> [Bytes] {
        try await queue.perform(within: context.timeout) { _ in
            let lines: Bytes = try OpenFile.reading(path)?.readAll(limit: 65536, of: "list of places") ?? []
            let known: [Bytes] = lines.split(separator: 10).map { Bytes($0) }
            guard let place, !known.contains(place) else { return known }
            try AtomicFile.write(lines + place + [10], to: path, underLock: false)
            return known + [place]
        }
    }

    func forget() async throws { try await queue.perform(within: context.timeout) { _ in try Folder.remove(path) } }
}
