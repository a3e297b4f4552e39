import KeyberthSystem

/// Saving several items as one change.
extension SecretItems {
    /// One item's new value, and what the caller found in its place.
    package struct Replacement: Sendable {
        let id: SecretID
        let value: Secret
        /// Nil if it was missing or damaged.
        let old: StoredSecret?

        package init(_ value: Secret, for id: SecretID, over old: StoredSecret?) {
            self.id = id
            self.value = value
            self.old = old
        }
    }

    private typealias Step = (item: Replacement, plan: ItemChange.Plan)

    /// Saves all of the items or none. It throws `conflict` if one is no longer as the caller found it.
    ///
    /// A store with batches takes one commit. Any other takes the items in turn, and they are put back after a failure.
    /// If that fails too, the error says so.
    package func saveTogether(_ items: [Replacement], options: SecretOptions) async throws {
        let details: SecretDetails = try options.details(over: defaults)
        var steps: [Step] = []
        for item in items {
            guard !item.id.isReserved else { throw StoreError(.invalidInput, "That service is reserved.") }
            try Limits.check(item.value.count, of: "secret", against: Limits.secret)
            let plan: ItemChange.Plan = try await ItemChange(
                store: store, id: item.id, details: details, kept: options.kept, now: now
            ).plan(mustLook: true)
            try store.capabilities.check(plan.details)
            guard (plan.isNew ? nil : plan.version) == item.old?.version else { throw Self.changedMeanwhile }
            steps.append((item, plan))
        }
        guard !steps.isEmpty else { return }
        try await writing { try await write(steps) }
        if !(store is any VolatileStore) { await record.noteIfAbsent() }
    }

    private static let changedMeanwhile: StoreError = StoreError(
        .conflict, "Another process changed one of the secrets meanwhile. Try again.")

    private func write(_ steps: [Step]) async throws {
        guard let batching = store as? any BatchingStore else { return try await writeInTurn(steps) }
        let batch: StoreBatch = StoreBatch(
            records: steps.map { StoreBatch.Record($0.value, to: $0.id, details: $1.details, expecting: $1.version) })
        guard try await StoreError.writing({ try await batching.apply(batch) }) else { throw Self.changedMeanwhile }
    }

    private func writeInTurn(_ steps: [Step]) async throws {
        var written: [(item: Replacement, version: SecretVersion)] = []
        do {
            for (item, plan) in steps {
                let version: SecretVersion = try await store.write(
                    item.value, to: item.id, details: plan.details, expecting: plan.version)
                written.append((item, version))
            }
        } catch let error as StoreError {
            // A write that got no answer may have been made.
            let unanswered: Replacement? =
                [.timedOut, .unreachable].contains(error.code) ? steps[written.count].item : nil
            var left: Int = 0
            if let unanswered, (try? await undoIfMade(unanswered)) == nil { left = written.count + 1 }
            if left == 0 { left = await undo(written) }
            guard left > 0 else { throw error.code == .conflict ? Self.changedMeanwhile : error }
            throw StoreError(
                error.code,
                "\(error.message) Up to \(left) of the \(steps.count) secrets were stored and could not be taken back. "
                    + "Repeat the same change to store the rest.")
        }
    }

    /// Returns how many stay as they were written.
    private func undo(_ written: [(item: Replacement, version: SecretVersion)]) async -> Int {
        var left: Int = 0
        for (index, (item, version)) in written.enumerated() {
            do {
                try await undo(item, at: version)
            } catch {
                if (error as? StoreError)?.code == .timedOut { return left + written.count - index }
                left += 1
            }
        }
        return left
    }

    private func undoIfMade(_ item: Replacement) async throws {
        guard let found = try await store.read(item.id).get(), found.value == item.value else { return }
        try await undo(item, at: found.version)
    }

    private func undo(_ item: Replacement, at version: SecretVersion) async throws {
        do {
            guard let old = item.old else { return try await store.remove(item.id, expecting: version) }
            try await store.write(old.value, to: item.id, details: old.details, expecting: version)
        } catch let error as StoreError where error.code == .conflict {
            // What a rival has written since is not ours to undo.
        } catch let error as StoreError where item.old == nil && UnavailableReason(error)?.needsUnlock == true {
            // A locked store takes a removal, but cannot compare versions.
            try await store.remove(item.id, expecting: nil)
        }
    }
}
