package import FoundationEssentials

/// What the journal knows of one account. A journal stores it as opaque bytes.
public struct JournalEntry: Hashable, Sendable {
    /// A generation that is not current, and whose traces are not all gone.
    package struct Leftover: Hashable, Sendable {
        package let generation: Generation
        /// Seconds since 1970.
        package let since: Int
        package var work: Set<PendingWork.Kind>
        /// True for a sign-in under way, whose record is written before it becomes current.
        package var isSigningIn: Bool = false
    }

    package enum Refresh: Hashable, Sendable {
        /// The server may have been called, and the spool may hold its reply. The number names the attempt.
        case running(Int)
        /// A call may have spent the refresh token, and its reply is lost.
        case interrupted
    }

    package var current: Generation?
    package var refresh: Refresh?
    /// The sign-out mark, in seconds since 1970.
    package var signedOutAt: Int?
    package var leftovers: [Leftover] = []
    /// Whether the store may hold records of generations that this entry does not name.
    package var hasStrays: Bool = false
    /// Whether an export holds one of the account's sessions. Its sign-out mark is then kept for good.
    package var isExported: Bool = false
    /// Only in the entry of ``AccountID/store``.
    package var fence: MigrationFence.State?
    package var isDamaged: Bool = false

    /// Stands for an entry that exists and cannot be read.
    public static let damaged: JournalEntry = JournalEntry(isDamaged: true)

    /// Whether clean-up has something to do here. A journal should find such entries without reading all.
    public var hasPendingWork: Bool { !leftovers.isEmpty || hasStrays || isRefreshing }

    package var isRefreshing: Bool { if case .running = refresh { true } else { false } }

    /// Whether the current generation's record alone gives the session.
    package var isSettled: Bool { current != nil && !isRefreshing }

    /// Ends the current generation, if there is one.
    package mutating func endCurrent(at now: Date, revoking: Bool) {
        if let current { end(current, revoking: revoking, at: now) }
        current = nil
        refresh = nil
    }

    package mutating func signOut(at now: Date, revoking: Bool) {
        if current == nil, signedOutAt == nil { hasStrays = true }
        if current != nil || signedOutAt == nil { signedOutAt = now.wholeSeconds }
        // A sign-in's last write may have timed out and still be on its way. Any change to the entry refuses it.
        if leftovers.contains(where: \.isSigningIn) { signedOutAt = max(now.wholeSeconds, (signedOutAt ?? 0) &+ 1) }
        endCurrent(at: now, revoking: revoking)
    }

    /// Ends each of the store's generations that this entry does not name, once a sign-in or sign-out has spoken.
    package mutating func adoptStrays(_ stored: Set<Generation>, revoking: Bool, at now: Date) {
        guard current != nil || signedOutAt != nil else { return }
        for generation in stored where !knows(generation) {
            end(generation, revoking: revoking && current == nil, at: now)
        }
        hasStrays = false
    }

    private mutating func end(_ generation: Generation, revoking: Bool, at now: Date) {
        addLeftover(
            generation, work: revoking ? [.snapshots, .deletion, .revocation] : [.snapshots, .deletion], at: now)
    }

    package mutating func addLeftover(_ generation: Generation, work: Set<PendingWork.Kind>, at now: Date) {
        if let index = leftovers.firstIndex(where: { $0.generation == generation }) {
            leftovers[index].work.formUnion(work)
        } else {
            leftovers.append(Leftover(generation: generation, since: now.wholeSeconds, work: work))
        }
    }

    package mutating func finish(_ work: Set<PendingWork.Kind>, of generation: Generation) {
        guard let index = leftovers.firstIndex(where: { $0.generation == generation }) else { return }
        leftovers[index].work.subtract(work)
        leftovers[index].isSigningIn = false
        if leftovers[index].work.isEmpty { leftovers.remove(at: index) }
    }

    package func leftover(_ generation: Generation) -> Leftover? { leftovers.first { $0.generation == generation } }

    package func knows(_ generation: Generation) -> Bool { current == generation || leftover(generation) != nil }
}

extension JournalEntry {
    package static var empty: JournalEntry { JournalEntry() }
}

extension Date {
    package var wholeSeconds: Int { max(0, Int(exactly: timeIntervalSince1970.rounded(.down)) ?? 0) }
}
