#if Vault && SecretService && Postgres
import FoundationEssentials
import Keyberth
import Synchronization

/// Numbered accounts behind a `SessionManager` with the default options. Only the manager's call is measured, and
/// its effect is checked afterwards.
final class Accounts: Sendable {
    /// A server that answers at once with the token's next edition, and has nothing to revoke.
    private static let authority: TokenAuthority = TokenAuthority(refresh: { old in
        let numbers: [Int] = (old.refreshToken?.revealText() ?? "").split(separator: ":").compactMap { Int($0) }
        guard numbers.count == 2 else { throw StoreError(.damaged, "A refresh token did not read back.") }
        return session(Payload(item: numbers[0], edition: numbers[1] + 1))
    })

    private let stores: Stores
    private let manager: SessionManager
    /// Far above the numbers that any run fills a store with.
    private let nextUnused: Atomic<Int> = Atomic(1_000_000_000)

    private init(_ stores: Stores) {
        self.stores = stores
        manager = SessionManager(stores: stores, authority: Self.authority)
    }

    /// Shuts the manager down afterwards, so that its background work does not outlive the rig.
    static func with(_ stores: Stores, _ body: (Accounts) async throws -> Void) async throws {
        let accounts: Accounts = Accounts(stores)
        do {
            try await body(accounts)
        } catch {
            await accounts.manager.shutdown()
            throw error
        }
        await accounts.manager.shutdown()
    }

    /// Numbers of accounts that have never signed in.
    func unused(_ count: Int = 1) -> Range<Int> {
        let start: Int = nextUnused.add(count, ordering: .relaxed).oldValue
        return start..<start + count
    }

    /// Signs in accounts 0 and up, and returns how many.
    func fill(_ count: Int, within limit: Duration?, progress: String) async throws -> Int {
        try await concurrently(0..<count, width: Shelf.fillWidth, within: limit, progress: progress) { [manager] in
            try await manager.signIn(Self.session(Payload(item: $0)), as: try Self.id($0))
        }
    }

    func token(_ expected: Payload, by meter: any Meter = TimeMeter()) async throws -> Int {
        try await token(expected, rejected: nil, by: meter)
    }

    /// Reports the current token as rejected, which leaves the next edition in its place.
    func refresh(_ current: Payload, by meter: any Meter) async throws -> Int {
        try await token(
            Payload(item: current.item, edition: current.edition + 1), rejected: Secret(current.text), by: meter)
    }

    @discardableResult
    func signIn(_ item: Int, by meter: any Meter = TimeMeter()) async throws -> Int {
        let (account, session): (AccountID, AuthSession) = (try Self.id(item), Self.session(Payload(item: item)))
        let measured: Int = try await meter.measure { try await manager.signIn(session, as: account) }
        _ = try await token(Payload(item: item))
        return measured
    }

    /// Signs in so many new accounts, `width` at a time, and measures them as one call.
    func signIn(new count: Int, width: Int, by meter: any Meter) async throws -> Int {
        let items: Range<Int> = unused(count)
        let calls: [(AccountID, AuthSession)] = try items.map { (try Self.id($0), Self.session(Payload(item: $0))) }
        let measured: Int = try await meter.measure {
            try await concurrently(calls.indices, width: width) { [manager] in
                try await manager.signIn(calls[$0].1, as: calls[$0].0)
            }
        }
        for item in items { _ = try await token(Payload(item: item)) }
        return measured
    }

    @discardableResult
    func signOut(_ item: Int, by meter: any Meter = TimeMeter()) async throws -> Int {
        let account: AccountID = try Self.id(item)
        let measured: Int = try await meter.measure { try await manager.signOut(account) }
        guard case .missing = try await stores.sessions.read(account) else {
            throw StoreError(.damaged, "Account \(item) is not signed out after its sign-out.")
        }
        return measured
    }

    /// Gives the account one snapshot that it owns.
    func publishSnapshot(of item: Int) async throws {
        let owner: SnapshotOwner = try await stores.sessions.owner(for: try Self.id(item))
        try await stores.snapshots.publish(
            try WidgetSnapshot(content: Payload(item: item).text, owner: owner), to: try WidgetID("item-\(item)"))
    }

    func checkSnapshotIsBlank(of item: Int) async throws {
        guard try await stores.snapshots.read(try WidgetID("item-\(item)")).get()?.state == .signedOut else {
            throw StoreError(.damaged, "The snapshot of account \(item) outlived its sign-out.")
        }
    }

    private func token(_ expected: Payload, rejected: Secret?, by meter: any Meter) async throws -> Int {
        let account: AccountID = try Self.id(expected.item)
        var token: Secret?
        let measured: Int = try await meter.measure {
            token = try await manager.accessToken(for: account, rejected: rejected)
        }
        try expected.check(token?.revealText())
        return measured
    }

    private static func id(_ item: Int) throws -> AccountID { try AccountID("item-\(item)") }

    private static func session(_ payload: Payload) -> AuthSession {
        AuthSession(
            accessToken: Secret(payload.text), refreshToken: Secret("\(payload.item):\(payload.edition)"),
            expiresAt: Date() + 86_400)
    }
}
#endif
