#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// What the journal knows of one account. A journal stores it as opaque bytes.
///
/// It changes only through the transitions in this file, none of which reads a clock or a store.
public struct JournalEntry: Hashable, Sendable {
    /// A generation that is not current, and whose traces are not all gone.
    package struct EndedGeneration: Hashable, Sendable {
        package let generation: Generation
        /// Seconds since 1970.
        package let since: Int
        package var work: Set<PendingWork.Kind>
        /// True for a sign-in under way. Its record is written first, and counts as ended until it becomes current.
        package var isSigningIn: Bool = false
    }

    package enum Refresh: Hashable, Sendable {
        /// The server may have been called, and the spool may hold its reply. The number names the attempt.
        case running(Int)
        /// A call may have spent the refresh token, and its reply is lost.
        case interrupted
    }

    /// What the latest transitions have to tell. It is logged with the entry, and is no part of it.
    struct News: Hashable, Sendable {
        var kind: SessionEvent.Kind?

        static func == (left: News, right: News) -> Bool { true }

        func hash(into hasher: inout Hasher) {}
    }

    package private(set) var current: Generation?
    package private(set) var refresh: Refresh?
    /// The sign-out mark, in seconds since 1970.
    package private(set) var signedOutAt: Int?
    package private(set) var ended: [EndedGeneration] = []
    /// Whether the store may hold records of generations that this entry does not name.
    package private(set) var hasUntrackedRecords: Bool = false
    /// Whether an export holds one of the account's sessions. Its sign-out mark is then kept for good.
    package private(set) var isExported: Bool = false
    /// Only in the entry of ``AccountID/store``.
    package private(set) var fence: MigrationFence.State?
    package private(set) var isDamaged: Bool = false
    private(set) var news: News = News()

    /// Stands for an entry that exists and cannot be read.
    public static let damaged: JournalEntry = JournalEntry(isDamaged: true)
    package static let empty: JournalEntry = JournalEntry()
    /// What a change to a damaged entry starts from. Any export may hold one of its sessions.
    private static let afterDamage: JournalEntry = JournalEntry(hasUntrackedRecords: true, isExported: true)

    package static func signedIn(_ generation: Generation) -> JournalEntry { JournalEntry(current: generation) }

    /// The store's own entry. What a migration brings comes without its events.
    static func fenced(_ state: MigrationFence.State?) -> JournalEntry {
        JournalEntry(fence: state, news: News(kind: state == .incoming ? .gap : nil))
    }

    /// What a change starts from.
    package static func beforeChange(_ stored: JournalEntry?) -> JournalEntry {
        var entry: JournalEntry = stored?.isDamaged == true ? afterDamage : stored ?? empty
        entry.news = News()
        return entry
    }

    /// The event to log when this entry is stored.
    package func event(of account: AccountID) -> SessionEvent? {
        news.kind.map { SessionEvent(kind: $0, account: account) }
    }

    /// Whether clean-up has something to do here. A journal should find such entries without reading all.
    public var hasPendingWork: Bool { !ended.isEmpty || hasUntrackedRecords || isRefreshing }

    /// Whether it hides snapshots that are still stored, which their watchers must hear of.
    package var hidesSnapshots: Bool { ended.contains { $0.work.contains(.snapshots) } }

    package var isRefreshing: Bool { if case .running = refresh { true } else { false } }

    /// Whether the current generation's record alone gives the session.
    package var isSettled: Bool { current != nil && !isRefreshing }

    /// Whether nothing but a sign-out mark is left.
    var isFinished: Bool { current == nil && !hasPendingWork && !isDamaged }

    package func ended(_ generation: Generation) -> EndedGeneration? { ended.first { $0.generation == generation } }

    package func knows(_ generation: Generation) -> Bool { current == generation || ended(generation) != nil }
}

// MARK: Signing in and out

extension JournalEntry {
    /// Names a generation before its first record is written, so that a crash leaves nothing that clean-up cannot find.
    package mutating func beginSignIn(_ generation: Generation, at now: Date) {
        // A damaged entry, now started afresh, must not come to read as signed out if this sign-in fails.
        if current == nil, signedOutAt == nil { hasUntrackedRecords = false }
        ended.append(
            EndedGeneration(generation: generation, since: now.wholeSeconds, work: [.deletion], isSigningIn: true))
    }

    /// Makes the generation of a sign-in under way the current one.
    package mutating func commitSignIn(_ generation: Generation, at now: Date) throws {
        guard ended(generation)?.isSigningIn == true else {
            throw StoreError(.conflict, "The sign-in lost its lock and was cleaned up. Sign in again.")
        }
        finish([.deletion], of: generation)
        // With no earlier mark, the store may hold a session whose entry was lost.
        if current == nil, signedOutAt == nil { hasUntrackedRecords = true }
        // Revoking the same account's old token can end the whole grant, the new token included.
        endCurrent(at: now, revoking: false)
        current = generation
        signedOutAt = nil
        news.kind = .signedIn
    }

    /// Keeps a sign-in whose process has died from ever committing.
    package mutating func abandonSignIn(_ generation: Generation) { finish([], of: generation) }

    package mutating func signOut(at now: Date, revoking: Bool, as kind: SessionEvent.Kind = .signedOut) {
        // A session whose entry is damaged may be signed in too.
        if current != nil || (hasUntrackedRecords && signedOutAt == nil) { news.kind = kind }
        if current == nil, signedOutAt == nil { hasUntrackedRecords = true }
        if current != nil || signedOutAt == nil { signedOutAt = now.wholeSeconds }
        // A sign-in's last write may have timed out and still be on its way. Any change to the entry refuses it.
        if ended.contains(where: \.isSigningIn) { signedOutAt = max(now.wholeSeconds, (signedOutAt ?? 0) &+ 1) }
        endCurrent(at: now, revoking: revoking)
    }

    private mutating func endCurrent(at now: Date, revoking: Bool) {
        if let current { end(current, revoking: revoking, at: now) }
        current = nil
        refresh = nil
    }
}

// MARK: Refreshing

extension JournalEntry {
    package mutating func beginRefresh(_ attempt: Int, of generation: Generation) {
        if current == generation { refresh = .running(attempt) }
    }

    /// Makes readers look in the spool, unless a later refresh is running, whose reply must not be overwritten.
    mutating func claimSpool(for attempt: Int, of generation: Generation) {
        if !isRefreshing { beginRefresh(attempt, of: generation) }
    }

    /// Ends a refresh with no reply to store. It does nothing once a later refresh has begun.
    mutating func endRefresh(_ attempt: Int, mayHaveSpentToken: Bool) {
        if refresh == .running(attempt) { refresh = mayHaveSpentToken ? .interrupted : nil }
    }

    /// Ends a refresh whose reply is stored. If the session has ended meanwhile, the reply is left to clean-up.
    mutating func completeRefresh(_ attempt: Int, of generation: Generation, revoking: Bool, at now: Date) {
        if current != generation {
            // As at a sign-in, the account's new session must not be put at risk by revoking its old one unasked.
            add(revoking && current == nil ? [.revocation, .deletion] : [.deletion], to: generation, at: now)
        } else if refresh == .running(attempt) || refresh == .interrupted {
            refresh = nil
            news.kind = .refreshed
        }
    }

    /// Ends a refresh whose process has gone. Its reply is either stored by now, or lost.
    mutating func adoptRefresh(_ attempt: Int, hasReply: Bool) {
        if hasReply, refresh == .running(attempt) { news.kind = .refreshed }
        endRefresh(attempt, mayHaveSpentToken: !hasReply)
    }
}

// MARK: Cleaning up

extension JournalEntry {
    /// Ends each of the store's generations that this entry does not name, once a sign-in or sign-out has spoken.
    package mutating func endUntracked(among stored: Set<Generation>, revoking: Bool, at now: Date) {
        guard current != nil || signedOutAt != nil else { return }
        for generation in stored where !knows(generation) {
            end(generation, revoking: revoking && current == nil, at: now)
        }
        hasUntrackedRecords = false
    }

    package mutating func finish(_ work: Set<PendingWork.Kind>, of generation: Generation) {
        guard let index = ended.firstIndex(where: { $0.generation == generation }) else { return }
        ended[index].work.subtract(work)
        ended[index].isSigningIn = false
        if ended[index].work.isEmpty { ended.remove(at: index) }
    }

    package mutating func markExported() { if !isDamaged { isExported = true } }

    private mutating func end(_ generation: Generation, revoking: Bool, at now: Date) {
        add(revoking ? [.snapshots, .deletion, .revocation] : [.snapshots, .deletion], to: generation, at: now)
    }

    private mutating func add(_ work: Set<PendingWork.Kind>, to generation: Generation, at now: Date) {
        if let index = ended.firstIndex(where: { $0.generation == generation }) {
            ended[index].work.formUnion(work)
        } else {
            ended.append(EndedGeneration(generation: generation, since: now.wholeSeconds, work: work))
        }
    }
}

extension Date {
    package var wholeSeconds: Int { max(0, Int(exactly: timeIntervalSince1970.rounded(.down)) ?? 0) }
}
