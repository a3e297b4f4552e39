/// What the recorded store says of the app's data, when the configuration seems to name another.
enum FormerStore {
    /// Leaving it loses nothing.
    case empty
    /// A migration, perhaps on another machine, has taken all that could go.
    case migrated
    /// `all` has the shared groups too, and is nil if they cannot be consulted.
    case occupied(own: StoreContents, all: StoreContents?)
    case locked
    /// Its server, password or key is gone.
    case silent

    static let unknownClaim: String = "cannot be consulted and may hold sessions or items"

    /// What leaving it would leave behind, in words that follow its name.
    var claim: String {
        if case .occupied(_, let all) = self, let claim = all?.claim { return claim }
        return Self.unknownClaim
    }
}

extension OpenStores {
    func formerStore(_ recorded: RecordedSettings, withGroups: Bool = true, passphrase: Secret? = nil) async throws
        -> FormerStore
    {
        // Other apps fill a shared group, and lock it. So neither its items nor its errors speak for the app's own store.
        let (own, isLocked): (StoreContents?, Bool) = try await consult(
            recorded, withGroups: false, passphrase: passphrase)
        guard let own else { return isLocked ? .locked : .silent }
        // A migration leaves shared groups behind wherever it goes, and also what its target cannot hold.
        if case .moved = own.fence, own.claim == nil || hasMovedHere(own) { return .migrated }
        let all: StoreContents? =
            withGroups && !groups.isEmpty
            ? try await consult(recorded, withGroups: true, passphrase: passphrase).contents : own
        if let all, all.claim == nil { return .empty }
        return .occupied(own: own, all: all)
    }

    /// The contents are nil if the store cannot be consulted.
    func consult(_ recorded: RecordedSettings, withGroups: Bool, passphrase: Secret? = nil) async throws
        -> (contents: StoreContents?, isLocked: Bool)
    {
        guard let settings = recorded.completed(from: configuration.sessions) else { return (nil, false) }
        do {
            return (try await StoreContents(settings, for: self, withGroups: withGroups, passphrase: passphrase), false)
        } catch {
            try Task.checkCancellation()
            return (nil, (error as? StoreError).flatMap(UnavailableReason.init)?.needsUnlock == true)
        }
    }

    func hasMovedHere(_ old: StoreContents) -> Bool { old.fence == .moved(to: configuration.sessions.location.backend) }
}
