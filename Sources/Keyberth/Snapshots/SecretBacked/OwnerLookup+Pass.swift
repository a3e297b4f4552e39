import Synchronization

extension OwnerLookup {
    /// One look at many owners, before their snapshots are blanked for good.
    ///
    /// Where an owner's record is lost, misfiled or nameless, only the journal can tell. Every finished sign-out leads
    /// there too, so no more than its first page is read.
    final class Pass: Sendable {
        private struct FirstPage {
            var signedIn: [Generation: AccountID] = [:]
            /// Whether it has every account, each with an entry that can be read.
            var isWhole: Bool = false
        }

        private let lookup: OwnerLookup
        private let page: Mutex<FirstPage?> = Mutex(nil)

        init(_ lookup: OwnerLookup) { self.lookup = lookup }

        func hasEnded(_ owner: SnapshotOwner) async throws -> Bool {
            switch try await lookup.state(of: owner) {
            case .current: return false
            case .ended: return true
            case .unknown: return try await firstPage().signedIn[owner.generation] == nil
            case .damaged:
                // A sign-out cannot find such a record to delete it, and damage alone is no sign-out.
                let page: FirstPage = try await firstPage()
                return page.isWhole && page.signedIn[owner.generation] == nil
            }
        }

        func account(of generation: Generation) async throws -> AccountID? {
            if let account = try await lookup.account(of: generation) { return account }
            return try await firstPage().signedIn[generation]
        }

        private func firstPage() async throws -> FirstPage {
            if let known = page.withLock({ $0 }) { return known }
            var found: FirstPage = FirstPage()
            do {
                if let store = lookup.store as? any IndexedStore {
                    let listed: Page<AccountListing> = try await store.accounts(after: nil, limit: Inventory.pageSize)
                    for listing in listed.elements {
                        if let generation = listing.entry?.current { found.signedIn[generation] = listing.account }
                    }
                    found.isWhole = listed.next == nil && listed.elements.allSatisfy { $0.entry?.isDamaged == false }
                }
            } catch let error as StoreError where error.code == .damaged || error.code == .newerFormat {
                // Another account's entry must not keep a sign-out from the widgets.
            }
            page.withLock { [found] in $0 = found }
            return found
        }
    }
}
