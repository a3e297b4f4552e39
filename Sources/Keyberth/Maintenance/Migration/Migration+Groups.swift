/// Shared access groups. Other apps use both copies, so nothing in them is replaced or removed.
extension Migration {
    /// Reads them beforehand, because a failure of the copy leaves both configurations refused.
    func checkSharedGroups() async throws {
        try await checkSharedGroupsAreUnlocked()
        for (_, store) in groupStores {
            for listing in try await store.list(service: nil, account: nil) where !listing.id.isReserved {
                _ = try await store.intact(listing.id)
            }
        }
    }

    /// A lock may have come while the rest was copied.
    func checkSharedGroupsAreUnlocked() async throws {
        for case (let side, let store as any LockableStore) in groupStores {
            let state: LockState = try await store.lockState()
            guard state != .unlocked else { continue }
            throw StoreError(
                state.refusal.error.code, "\(side) is locked, so nothing was moved. Unlock it from an app that uses it."
            )
        }
    }

    private var groupStores: [(side: String, store: any SecretStore)] {
        source.groups.flatMap { name, group -> [(side: String, store: any SecretStore)] in
            guard let destination = target.groups[name]?.store else { return [] }
            let subject: String = "The access group \(Text.quoted(name)) in the"
            return [("\(subject) source", group.store), ("\(subject) target", destination)]
        }
    }

    /// Adds what the target's groups lack. It comes once the app can write to neither side, so no copy goes stale.
    func copySharedGroups(with ticket: MigrationTicket, _ report: inout MigrationReport) async throws {
        let admission: Admission = Admission(target: target.storage, includesDeviceOnly: ticket.includesDeviceOnly)
        for (name, group) in source.groups.sorted(by: { $0.key < $1.key }) {
            guard let destination = target.groups[name]?.store else {
                let reason: String = "The target's configuration does not list it."
                report.skipped.append(SkippedItem("access group \(Text.quoted(name))", because: reason))
                continue
            }
            for listing in try await group.list() {
                guard let obstacle = try await add(listing.id, from: group.store, to: destination, admission) else {
                    report.sharedItems += 1
                    continue
                }
                let item: String = "item \(Text.quoted(listing.id.description)) of the group \(Text.quoted(name))"
                report.skipped.append(SkippedItem(item, because: obstacle))
            }
        }
    }

    /// Returns what stood in the way, if anything did.
    private func add(_ id: SecretID, from old: any SecretStore, to new: any SecretStore, _ admission: Admission)
        async throws -> String?
    {
        do {
            guard let stored = try await old.intact(id) else { return "It is damaged." }
            let details: SecretDetails = try admission.details(of: id, stored.details).get()
            let held: StoredSecret? = try await new.read(id).get()
            if let held, !held.details.hasExpired(at: target.storage.now()) {
                return held.value == stored.value ? nil : "The target has another value, which was kept."
            }
            try await new.write(stored.value, to: id, details: details, expecting: held?.version ?? .absent)
            return try await new.intact(id)?.value == stored.value ? nil : "The target does not have it after the copy."
        } catch let error as StoreError {
            // Running it again would not mend these.
            if [.unsupported, .conflict, .damaged, .keyUnavailable, .newerFormat, .tooLarge].contains(error.code) {
                return Admission.reasonAfterSwitch(error)
            }
            throw StoreError(
                error.code, "\(error.message) Both configurations are refused until the migration is run again.")
        }
    }
}
