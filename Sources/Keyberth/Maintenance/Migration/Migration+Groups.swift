/// Shared access groups. Other apps use both copies, so nothing in them is replaced or removed.
extension Migration {
    /// Reads them beforehand, because a failure of the copy leaves both configurations refused.
    func checkSharedGroups() async throws {
        for (name, group) in source.groups {
            guard let destination = target.groups[name]?.store else { continue }
            for store in [group.store, destination] {
                for listing in try await store.list(service: nil, account: nil) where !listing.id.isReserved {
                    _ = try await store.intact(listing.id)
                }
            }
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
        guard let stored = try await old.intact(id) else { return "It is damaged." }
        do {
            let details: SecretDetails = try admission.details(of: id, stored.details).get()
            try await new.write(stored.value, to: id, details: details, expecting: .absent)
        } catch let error as StoreError where error.code == .unsupported || error.code == .conflict {
            if error.code == .unsupported { return Admission.reasonAfterSwitch(error) }
        }
        return try await new.intact(id)?.value == stored.value ? nil : "The target has another value, which was kept."
    }
}
