#if Sodium
import Keyberth
import Synchronization

/// Rows that were read before, by account, each valid for as long as the storage's stamp for that account stands.
///
/// Values stay sealed, so a lock leaves nothing readable here.
final class RowCache: Sendable {
    typealias Rows = [(service: String, found: FoundRow)]

    /// What was true of one account at one stamp.
    private final class Account: Sendable {
        let hash: [UInt8]
        let keyset: Keyset
        let stamp: ChangeStamp
        let rows: Rows
        /// The session that the journal row names, if the entry is settled and both rows are here.
        let settled: (Generation, OpenRow)?

        init(hash: [UInt8], keyset: Keyset, stamp: ChangeStamp, rows: Rows) {
            (self.hash, self.keyset, self.stamp, self.rows) = (hash, keyset, stamp, rows)
            if case .journal(let entry, _) = rows[service: SecretID.journalService], entry.isSettled,
                let generation = entry.current,
                case .row(let row) = rows[service: SecretID.sessionService(generation)]
            {
                settled = (generation, row)
            } else {
                settled = nil
            }
        }

        var size: Int { rows.reduce(300) { $0 + $1.found.size } }
    }

    private struct State {
        var accounts: [String: Account] = [:]
        /// The store's own entry, while it shows that there is no migration fence. Every session read asks.
        var unfenced: Account?
        var size: Int = 0
    }

    private static let capacity: Int = 24 << 20
    private static let rowsPerAccount: Int = 16

    private let storage: any SealedStorage
    private let state: Mutex<State> = Mutex(State())

    init(_ storage: any SealedStorage) { self.storage = storage }

    func row(_ id: SecretID) -> FoundRow? {
        state.withLock { $0.accounts[id.account] }.flatMap(ifCurrent)?.rows[service: id.service]
    }

    /// The account's session, if its entry is settled and the store is not fenced.
    func settledSession(of id: AccountID) -> (Generation, OpenRow)? {
        let name: String = id.description
        guard case (let known?, let unfenced?) = state.withLock({ ($0.accounts[name], $0.unfenced) }),
            let settled = known.settled, storage.areCurrent((unfenced.hash, unfenced.stamp), (known.hash, known.stamp))
        else { return nil }
        return settled
    }

    /// Remembers rows that were true at `stamp`. Others of the account are kept if they were true at `previous`.
    func remember(
        _ rows: Rows, of name: String, hash: [UInt8], keyset: Keyset, stamp: ChangeStamp, previous: ChangeStamp
    ) {
        state.withLock { state in
            let old: Account? = state.accounts[name]
            var kept: Rows = []
            if let old, old.stamp == previous, old.hash == hash {
                kept = old.rows.suffix(Self.rowsPerAccount).filter { rows[service: $0.service] == nil }
            }
            let account: Account = Account(hash: hash, keyset: keyset, stamp: stamp, rows: kept + rows)
            state.accounts[name] = account
            if name == AccountID.store.description {
                state.unfenced =
                    if case .absent = account.rows[service: SecretID.journalService] { account } else { nil }
            }
            state.size += account.size - (old?.size ?? 0)
            if state.size > Self.capacity { Self.evict(from: &state) }
        }
    }

    private func ifCurrent(_ known: Account) -> Account? {
        storage.changeStamp(forAccount: known.hash) == known.stamp ? known : nil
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
    fileprivate subscript(service service: String) -> FoundRow? { first { $0.service == service }?.found }
}

extension SecretID {
    static func sessionService(_ generation: Generation) -> String { SecretID.session(.store, generation).service }
}
#endif
