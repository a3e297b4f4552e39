package import Keyberth
import KeyberthSystem

extension StoreConfiguration {
    /// Checks each provider's settings and files. It fetches the issuer's metadata, and sends no token or secret.
    package func examineProviders() async -> [Finding] {
        var findings: [Finding] = []
        for (name, authority) in authoritiesDespiteFaults().sorted(by: { $0.key < $1.key }) {
            let subject: String = "provider \(name)"
            if let fault = authority.fault { findings.append(Finding("configuration", fault)) }
            guard let client = authority.client as? OAuthClient else { continue }
            do {
                findings.append(Finding(.ok, subject, try await client.examine()))
            } catch {
                let found: Finding = Finding(subject, error)
                // A server that is away says nothing of the settings.
                let isAway: Bool = (error as? StoreError)?.isOutage == true
                findings.append(Finding(isAway ? .warning : .problem, subject, found.message, remedy: found.remedy))
            }
        }
        return findings
    }
}

extension OAuthClient {
    /// Says what the provider can do.
    fileprivate func examine() async throws -> String {
        _ = try await identity.proof(within: timeout)
        if let file = settings.caFile, (try? OpenFile.reading(file, followingLinks: true)) == nil {
            throw StoreError(.configuration, "\(section).caFile cannot be read. Name a file of PEM certificates.")
        }
        _ = try LoopbackRedirect(settings.redirectURL, section: section)
        let token: Endpoint = try await endpoints.require(.token)
        var ways: [String] = ["a token response"]
        if try await endpoints.find(.device) != nil { ways.append("a device code") }
        if try await endpoints.find(.authorization) != nil { ways.append("a browser") }
        let revokes: Bool = try await endpoints.find(.revocation) != nil
        return "It uses the \(token.name), signs in with \(ways.joined(separator: " or ")), and "
            + (revokes ? "revokes tokens at a sign-out." : "has no way to revoke a token.")
    }
}
