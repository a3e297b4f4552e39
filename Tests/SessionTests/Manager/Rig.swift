import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTesting
import Synchronization
import Testing

/// In-memory stores and a server made of closures, which rotates `t` to `t+`.
final class Rig: Sendable {
    struct Server {
        var refreshed: [String] = []
        var revoked: [String] = []
        var calls = 0
        /// Calls with these tokens wait.
        var held: Set<String> = []
        var failure: (any Error)?
    }

    let backend = InMemoryBackend()
    let server = Mutex(Server())
    let stores: Stores
    let ada: AccountID
    let bob: AccountID

    init(adjust: (inout StoreConfiguration) -> Void = { _ in }) async throws {
        stores = try await backend.open(adjust: adjust)
        (ada, bob) = (try AccountID("ada"), try AccountID("bob"))
    }

    var refreshed: [String] { server.withLock { $0.refreshed } }
    var revoked: [String] { server.withLock { $0.revoked } }

    func session(_ token: String, lifetime: Double = 3600) -> AuthSession {
        AuthSession(accessToken: Secret(token), refreshToken: Secret(token), expiresAt: backend.clock.now + lifetime)
    }

    func manager(
        on stores: Stores? = nil, issuer: String = "rig", movedFrom: [String] = [],
        _ adjust: (inout SessionManager.Options) -> Void = { _ in }
    )
        -> SessionManager
    {
        var options = SessionManager.Options()
        options.worksInBackground = false
        adjust(&options)
        let authority = TokenAuthority(issuer: issuer, movedFrom: movedFrom) { session in
            let token = session.refreshToken?.revealText() ?? ""
            self.server.withLock { $0.refreshed.append(token) }
            try await self.answer(token)
            return self.session(token + "+")
        } revoke: { session in
            let token = session.refreshToken?.revealText() ?? ""
            try await self.answer(token)
            self.server.withLock { $0.revoked.append(token) }
        }
        return SessionManager(stores: stores ?? self.stores, authority: authority, options: options)
    }

    /// Starts a call for the token of `ada`, and returns once the server is holding it.
    func startHeldRefresh(_ manager: SessionManager, of token: String) async throws -> Task<Secret, any Error> {
        server.withLock { _ = $0.held.insert(token) }
        let call = Task { try await manager.accessToken(for: ada) }
        try await waitUntil("the refresh") { refreshed.contains(token) }
        return call
    }

    var calls: Int { server.withLock { $0.calls } }

    func fail(with error: (any Error)?) { server.withLock { $0.failure = error } }

    func advance(_ seconds: Double) { backend.clock.advance(by: .seconds(seconds)) }

    func release() { server.withLock { $0.held = [] } }

    func records(of account: AccountID) async throws -> Int {
        try await stores.storage.store.list(service: nil, account: account.description).count
    }

    private func answer(_ token: String) async throws {
        server.withLock { $0.calls += 1 }
        try await waitUntil("the test") { !server.withLock { $0.held.contains(token) } }
        if let failure = server.withLock({ $0.failure }) { throw failure }
    }
}

/// The code of the error that `body` throws, or nil if it throws none.
func code<Value>(of body: () async throws -> Value) async throws -> StoreError.Code? {
    do { _ = try await body() } catch let error as StoreError { return error.code }
    return nil
}
