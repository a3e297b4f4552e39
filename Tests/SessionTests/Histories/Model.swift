import Keyberth

struct Violation: Error, CustomStringConvertible {
    let description: String
}

func require(_ condition: Bool, _ complaint: @autoclosure () -> String) throws {
    if !condition { throw Violation(description: complaint()) }
}

/// A token, named by the sign-in or save that it descends from and by the refreshes since.
struct Token {
    /// Stands for "signed out" among the grants.
    static let signedOut = 0

    let grant: Int
    let serial: Int

    var secret: Secret { Secret("\(grant).\(serial)") }
}

extension Token {
    init(_ secret: Secret?) {
        let parts = (secret?.revealText() ?? "").utf8.split(separator: UInt8(ascii: ".")).map { Int(Substring($0)) }
        self.init(grant: parts.first.flatMap { $0 } ?? -1, serial: parts.last.flatMap { $0 } ?? -1)
    }
}

/// What one account may look like. It knows nothing of journals, generations or spools.
final class AccountModel: @unchecked Sendable {
    let id: AccountID
    let widget: WidgetID
    /// The grants that it may hold now. There are several only while a lock hides the answer.
    var possible: Set<Int> = [Token.signedOut]
    /// The grants that must never be seen again.
    var ended: Set<Int> = []
    /// The grants whose sign-in or save has returned, in whatever way.
    var offered: Set<Int> = []
    var lastSeen: Token?
    var backups: [Backup] = []
    var owners: Set<SnapshotOwner> = []
    var endedOwners: Set<SnapshotOwner> = []

    init(_ name: String) throws { (id, widget) = (try AccountID(name), try WidgetID(name)) }

    func observe(_ token: Token?) throws {
        let grant = token?.grant ?? Token.signedOut
        try require(!ended.contains(grant), "Grant \(grant) of \(id) came back.")
        try require(
            possible.contains(grant), token == nil ? "\(id) was falsely signed out." : "\(id) has a stray grant.")
        if let last = lastSeen {
            if last.grant != grant { ended.insert(last.grant) }
            try require(last.grant != grant || token?.serial ?? 0 >= last.serial, "\(id) went back to an older token.")
        }
        possible = [grant]
        lastSeen = token
    }

    func end(_ grants: Set<Int>) throws {
        ended.formUnion(grants)
        possible.subtract(grants)
        try require(!possible.isEmpty, "An acknowledged change to \(id) did not happen.")
    }
}

/// One call of the public API, and what it entitles the model to expect.
final class Operation: @unchecked Sendable {
    enum Kind: CaseIterable {
        case signIn, save, switchAccount, signOut, remove, token, read, publish, finishWork, prune, export, restore,
            migrate
    }

    let kind: Kind
    let account: AccountModel
    /// The account that it signs out, if any.
    let leaving: AccountModel?
    /// The grant that it brings, if any.
    let grant: Int?
    /// What was there before it began, and so must be gone once it is acknowledged.
    let replacedGrants: Set<Int>
    let leavingGrants: Set<Int>
    let leavingOwners: Set<SnapshotOwner>
    let tokenAtStart: Token?
    /// Everything that the account may have held while this ran.
    var seen: Set<Int>
    /// What it imports, if anything.
    var backup: Backup?
    var overlapsAnEnding = false
    var rejectedGrant: Int?
    /// The grant of a rotated token that exists only in this process.
    var unsavedGrant: Int?
    var violation: Violation?

    init(_ kind: Kind, account: AccountModel, other: AccountModel, grant: Int, stillLanding: Set<Int>) {
        self.kind = kind
        self.account = account
        leaving = kind == .switchAccount ? other : [.signOut, .remove].contains(kind) ? account : nil
        self.grant = [.signIn, .save, .switchAccount].contains(kind) ? grant : nil
        replacedGrants = account.offered.subtracting(stillLanding)
        leavingGrants = leaving?.offered ?? []
        leavingOwners = leaving?.owners ?? []
        tokenAtStart = account.lastSeen
        seen = account.possible
    }

    /// Allows what its next write may do, and returns the account that it may sign out.
    func allowEffects() -> AccountModel? {
        if let grant { account.possible.insert(grant) }
        // An import replaces no session. What has ended stays barred, whatever is possible.
        if let backup, account.possible.contains(Token.signedOut) { account.possible.insert(backup.grant) }
        let ending = rejectedGrant.map(account.possible.contains) == true ? account : leaving
        ending?.possible.insert(Token.signedOut)
        return ending
    }

    func checkAnswer(_ token: Token?) throws {
        try require(
            seen.contains(token?.grant ?? Token.signedOut), "It answered \(token.map { "\($0)" } ?? "signed out").")
        guard let token, let start = tokenAtStart, start.grant == token.grant else { return }
        try require(token.serial >= start.serial, "It answered with a stale token.")
    }

    func acknowledge(snapshotsAreGone: Bool) throws {
        try leaving?.end(leavingGrants)
        if snapshotsAreGone { leaving?.endedOwners.formUnion(leavingOwners) }
        guard grant != nil else { return }
        if !overlapsAnEnding { account.possible.remove(Token.signedOut) }
        try account.end(replacedGrants)
    }
}

/// A token server that ends a grant when a refresh token is used twice.
final class ModelServer: @unchecked Sendable {
    let rotates: Bool
    var serials: [Int: Int] = [:]
    var dead: Set<Int> = []
    var revoked: Set<Int> = []
    /// The grants whose newest token a crash or a failure has cost. Only their old one may be used again.
    var excused: Set<Int> = []
    /// The servers that each grant's tokens may go to. Once one has had them, it is the only one.
    var issuers: [Int: Set<String>] = [:]

    init(rotates: Bool) { self.rotates = rotates }

    func receive(_ token: Token, at issuer: String) throws {
        try require(issuers[token.grant]?.contains(issuer) == true, "The token \(token) was sent to \(issuer).")
        issuers[token.grant] = [issuer]
    }

    /// Returns nil for a rejection.
    func refresh(_ token: Token) throws -> Token? {
        let serial = serials[token.grant] ?? 0
        if rotates, token.serial != serial {
            try require(excused.contains(token.grant), "The refresh token \(token) was spent twice.")
            dead.insert(token.grant)
        }
        if dead.contains(token.grant) { return nil }
        serials[token.grant] = serial + 1
        return Token(grant: token.grant, serial: serial + 1)
    }
}
