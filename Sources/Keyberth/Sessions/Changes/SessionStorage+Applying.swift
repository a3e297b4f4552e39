package import KeyberthSystem

extension SessionStorage {
    /// A list that meets this many rivals goes on step by step, where each step needs a shorter moment to itself.
    private static let commitAttempts: Int = 4

    /// The account's state in a store that has batches. Reading it first saves a use case its other reads.
    func state(of account: AccountID) async throws -> AccountState? {
        // Without it, a use case asks the fence.
        if fence.postponedCheck.isPending { return nil }
        do { return try await batching?.state(of: account) } catch let error as StoreError where error.code == .damaged
        {
            return nil
        }
    }

    /// Applies the changes in one commit, and returns the state of `known`'s account after it. Where that cannot be,
    /// it applies them in order under `lock`, stops at the first that fails, and returns nil.
    @discardableResult
    package func apply(_ changes: [SessionChange], from known: AccountState? = nil, stepwiseUnder lock: String? = nil)
        async throws -> AccountState?
    {
        for attempt in 0..<Self.commitAttempts {
            guard let transaction = try await Transaction(changes, in: self, from: attempt == 0 ? known : nil) else {
                break
            }
            if let states = try await transaction.commit() { return known.flatMap { states[$0.account] } }
        }
        guard let lock else { return try await applyStepwise(changes) }
        return try await journal.withLock(lock, waiting: timeout, for: "the journal") {
            try await applyStepwise(changes)
        }
    }

    /// Writes a session's record whatever its version is, under the generation's save lock.
    /// A sign-out in one commit does not wait for that lock, so there the entry must still name the generation.
    package func overwrite(
        _ generation: Generation, of account: AccountID, with record: Secret, _ details: SecretDetails
    )
        async throws
    {
        let write: SessionChange = .write(record, to: .session(account, generation), details)
        let deadline: Deadline = Deadline(after: timeout)
        while let state = try await state(of: account) {
            guard state.entry?.current == generation else { return }
            let changes: [SessionChange] = [.transition(account, { _ in }), write]
            if try await Transaction(changes, in: self, from: state)?.commit() != nil { return }
            try deadline.checkAfterConflict()
        }
        try await apply(write)
    }

    private func applyStepwise(_ changes: [SessionChange]) async throws -> AccountState? {
        for change in changes { try await apply(change) }
        return nil
    }

    private func apply(_ change: SessionChange) async throws {
        switch change {
        case .transition(let account, let transition, let then):
            // Where a timed-out commit may still land, even a transition that changes nothing must refuse it.
            let deadline: Deadline = Deadline(after: timeout)
            while let transaction = try await Transaction([change], in: self, from: nil) {
                if try await transaction.commit() != nil { return }
                try deadline.checkAfterConflict()
            }
            then(try await journal.update(account, transition))
        case .finish(let work, let generation, let account):
            try await journal.update(account) { $0.finish(work, of: generation) }
        case .write(let record, let id, let details, let expected, let undoing):
            do {
                try await store.write(record, to: id, details: details, expecting: expected)
            } catch let error as StoreError where [.locked, .beforeFirstUnlock, .unsupported].contains(error.code) {
                for step in undoing { try await apply(step) }
                throw error
            }
        case .remove(let id): try await store.remove(id, expecting: nil)
        case .delete(let generation, let account): try await delete(generation, of: account)
        case .blankEndedSnapshots(let account): try await blankEndedSnapshots(of: account)
        case .clearEnded: break
        case .recordBackend: if !(store is any VolatileStore) { try await backendRecord.noteUse() }
        }
    }

    private func delete(_ generation: Generation, of account: AccountID) async throws {
        for id in [SecretID.spool(account, generation), .session(account, generation)] {
            try await store.remove(id, expecting: nil)
        }
        // A locked keyring only promises to remove them. Listing throws until it has.
        guard try await !storedGenerations(of: account).contains(generation) else {
            throw StoreError(.conflict, "The store still lists the session after removing it. It will be tried again.")
        }
    }

    private func blankEndedSnapshots(of account: AccountID) async throws {
        for ended in try await journal.entry(for: account)?.ended ?? [] where ended.work.contains(.snapshots) {
            do {
                try await snapshots.blank(ownedBy: SnapshotOwner(ended.generation))
            } catch let error as StoreError where UnavailableReason(error)?.needsUnlock == true {
                // They are hidden already, and clean-up will blank them.
                continue
            }
        }
    }
}

extension Deadline {
    /// Ends a loop that rivals keep sending round again.
    package func checkAfterConflict() throws {
        if hasPassed { throw StoreError.translate(missed(waitingFor: "other writers of this account to pause")) }
    }
}
