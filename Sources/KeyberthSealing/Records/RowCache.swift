#if Sodium
import Keyberth
import Synchronization

/// Rows that were read before, by account, each valid for as long as the storage's version of that account stands.
///
/// Values stay sealed, so a lock leaves nothing readable here.
final class RowCache: Sendable {
    typealias Rows = [(service: String, found: FoundRow)]

    private final class Account: Sendable {
        let hash: [UInt8]
        let version: UInt64
        let rows: Rows
        let size: Int

        init(hash: [UInt8], version: UInt64, rows: Rows) {
            (self.hash, self.version, self.rows) = (hash, version, rows)
            size = rows.reduce(300) { $0 + $1.found.size }
        }
    }

    private struct State {
        var accounts: [String: Account] = [:]
        var size: Int = 0
        var offers: Int = 0
        var lastTurnedAway: String = ""

        /// Making room costs more than a query. So a full cache takes one newcomer in eight, and one that comes twice
        /// in a row. What is read often still gets in soon.
        mutating func admits(_ name: String) -> Bool {
            if Sweep.isRunning { return size < capacity / 16 }
            offers += 1
            if size < capacity * 3 / 4 || offers % 8 == 0 || name == lastTurnedAway { return true }
            lastTurnedAway = name
            return false
        }
    }

    private static let capacity: Int = 24 << 20
    private static let rowsPerAccount: Int = 16

    private let storage: any VersionedStorage
    private let state: Mutex<State> = Mutex(State())

    init(_ storage: any VersionedStorage) { self.storage = storage }

    /// Some of the account's rows, as they are now.
    func rows(of account: String) -> Rows? {
        guard let known = state.withLock({ $0.accounts[account] }),
            storage.version(ofAccount: known.hash) == known.version
        else { return nil }
        return known.rows
    }

    /// Remembers rows that were read after the storage had given `version`.
    func remember(_ rows: Rows, of name: String, hash: [UInt8], version: UInt64) {
        state.withLock { state in
            let old: Account? = state.accounts[name]
            guard old != nil || state.admits(name) else { return }
            var kept: Rows = []
            if let old, old.version == version, old.hash == hash {
                kept = old.rows.suffix(Self.rowsPerAccount).filter { rows[service: $0.service] == nil }
            }
            let account: Account = Account(hash: hash, version: version, rows: kept + rows)
            state.accounts[name] = account
            state.size += account.size - (old?.size ?? 0)
            if state.size > Self.capacity { Self.evict(from: &state) }
        }
    }

    /// Drops about an eighth, at random: that needs no bookkeeping on reads, and no scan defeats it.
    private static func evict(from state: inout State) {
        while state.size > capacity * 7 / 8 {
            let (salt, names): (Int, [String]) = (.random(in: 0 ... .max), Array(state.accounts.keys))
            for (index, name) in names.enumerated() where (index &+ salt) & 7 == 0 || names.count < 8 {
                state.size -= state.accounts.removeValue(forKey: name)?.size ?? 0
            }
        }
    }
}

extension RowCache.Rows {
    subscript(service service: String) -> FoundRow? { first { $0.service == service }?.found }
}
#endif
