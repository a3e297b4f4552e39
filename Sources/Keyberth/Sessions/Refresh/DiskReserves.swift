import KeyberthSystem
import Synchronization

/// Disk space for the replies of refreshes. One that was not needed is kept for the next refresh, because setting space
/// aside costs more than the commit that it is for.
final class DiskReserves: Sendable {
    /// The largest record, and the pages that a database changes along with it.
    private static let size: Int = Limits.record + (192 << 10)

    private let spare: Mutex<DiskReserve?> = Mutex(nil)

    /// Throws if the space is not there.
    func take(in folder: String, within timeout: Duration) async throws -> DiskReserve? {
        if let reserve = spare.withLock({ $0.take() }) { return reserve }
        return try await performFileWork(on: folder, within: timeout) { _ in
            try DiskReserve(bytes: Self.size, in: folder)
        }
    }

    func putBack(_ reserve: DiskReserve) { spare.withLock { $0 = reserve } }
}
