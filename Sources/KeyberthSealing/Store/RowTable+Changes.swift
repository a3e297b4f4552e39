#if Sodium
import Keyberth

extension RowTable {
    /// Stores the row that `seal` makes. Returns false if its version is not the expected one.
    func write(expecting expected: Int64?, isWatched: Bool, seal: (Keyset) async throws -> SealedRow) async throws
        -> Bool
    {
        while true {
            let keyset: Keyset = try await keeper.keysetForWriting()
            let row: SealedRow
            do {
                row = try await seal(keyset)
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                // A rekey takes the old keys away, as a lock would.
                if try await keeper.reload()?.epoch == keyset.epoch { throw error }
                continue
            }
            let change: RowChange = RowChange(
                id: row.id, account: row.account, row: row, expectedVersion: expected, isWatched: isWatched)
            if let isApplied = try await apply(change, keyset: keyset) { return isApplied }
        }
    }

    /// Returns false if the row's version is not the expected one.
    func remove(_ id: SecretID, expecting expected: Int64?) async throws -> Bool {
        while let keyset = try await keeper.keyset() {
            let change: RowChange = RowChange(
                id: keyset.rowID(id), account: keyset.hash(account: id.account), row: nil, expectedVersion: expected,
                isWatched: id.category == .snapshot)
            if let isApplied = try await apply(change, keyset: keyset) { return isApplied }
        }
        return expected == nil || expected == 0
    }

    /// Returns nil if the keys were out of date.
    private func apply(_ change: RowChange, keyset: Keyset) async throws -> Bool? {
        let outcome: RowChange.Outcome = try await keeper.storage.apply([change], epoch: keyset.epoch)
        guard outcome == .staleEpoch else { return outcome == .applied }
        try await keeper.reload()
        return nil
    }
}
#endif
