import Foundation
import Keyberth

/// The two token servers of a history, as each process has them configured.
extension History {
    /// By provider's name, the server. `q` has renamed a provider, and `r` lacks it.
    func providers(of process: SimulatedProcess) -> [String: String] {
        switch process.name {
        case "p": ["default": "home", "work": "work"]
        case "q": ["default": "home", "office": "work"]
        default: ["default": "home"]
        }
    }

    func authorities(of process: SimulatedProcess) -> [String: TokenAuthority] {
        providers(of: process).mapValues { issuer in
            TokenAuthority(
                issuer: issuer, refresh: { try await self.refresh($0, at: issuer, in: process) },
                revoke: { try await self.revoke($0, at: issuer, in: process) })
        }
    }

    private func refresh(_ session: AuthSession, at issuer: String, in process: SimulatedProcess) async throws
        -> AuthSession
    {
        let token = Token(session.refreshToken)
        let next = try await process.perform(.request) { [self] in
            do {
                try server.receive(token, at: issuer)
                if issuer == "work" { milestones.insert(.secondProvider) }
                let stored = process.operation?.account.lastSeen
                try require(
                    !server.rotates || stored?.grant != token.grant || stored?.serial ?? 0 <= token.serial,
                    "An old refresh token was sent while a newer one is stored.")
                if server.rotates, token.serial < server.serials[token.grant] ?? 0 {
                    milestones.insert(.reuseAfterCrash)
                }
                let next = try server.refresh(token)
                process.operation?.unsavedGrant = next?.grant
                return next
            } catch let violation as Violation {
                process.operation?.violation = violation
                throw violation
            }
        }
        try await process.perform(.reply) {}
        milestones.insert(next == nil ? .rejection : .refresh)
        guard let next else {
            process.operation?.rejectedGrant = token.grant
            throw StoreError(.rejected, "The grant has ended.")
        }
        return AuthSession(
            accessToken: next.secret, refreshToken: server.rotates ? next.secret : nil, expiresAt: clock.now + 3600)
    }

    private func revoke(_ session: AuthSession, at issuer: String, in process: SimulatedProcess) async throws {
        try await process.perform(.request) { [self] in
            let grant = Token(session.refreshToken).grant
            do { try server.receive(Token(session.refreshToken), at: issuer) } catch let violation as Violation {
                process.operation?.violation = violation
            }
            milestones.insert(.revocation)
            server.revoked.insert(grant)
            server.dead.insert(grant)
            for account in accounts { account.ended.insert(grant) }
        }
    }
}
