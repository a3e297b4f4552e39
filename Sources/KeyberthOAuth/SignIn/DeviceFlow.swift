import FoundationEssentials
import Keyberth
import KeyberthSystem

/// One device code, from the request for it to the server's last word (RFC 8628).
struct DeviceFlow {
    let prompt: DevicePrompt
    private let client: OAuthClient
    private let tokenEndpoint: Endpoint
    private let code: Secret
    private let interval: Double
    private let deadline: Deadline

    init(startingAt client: OAuthClient) async throws {
        self.client = client
        let endpoint: Endpoint = try await client.endpoints.require(.device)
        tokenEndpoint = try await client.endpoints.require(.token)
        // Some servers want the client's name here even beside an Authorization header.
        let answer: Answer = try await client.post(
            [("client_id", Secret(client.identity.id))] + client.scope + client.extraParameters, to: endpoint,
            within: client.timeout)
        guard answer.reply.isSuccess, let response = answer.response, !response.isError else {
            throw client.failure(answer)
        }
        let address: (String) -> String? = { suffix in
            // Google has its own spelling.
            (response.text("verification_uri\(suffix)") ?? response.text("verification_url\(suffix)")).flatMap {
                try? Endpoint($0, setting: "", allowsFragment: true).url
            }
        }
        guard let code = response.text("device_code"), let userCode = response.text("user_code"),
            userCode.utf8.count <= 255, let url = address("")
        else {
            throw StoreError(
                .server,
                "The \(endpoint.name) gave no usable code, or no HTTPS address at which to enter it. "
                    + "Check \(client.section).deviceURL.")
        }
        let seconds: (String) -> Double? = {
            response.text($0).flatMap(Double.init).flatMap { $0 >= 0 ? min($0, 86_400) : nil }
        }
        let lifetime: Double = seconds("expires_in") ?? 900
        self.code = Secret(code)
        interval = max(seconds("interval") ?? 5, 1)
        deadline = Deadline(after: .seconds(lifetime))
        prompt = DevicePrompt(
            userCode: Text.printable(userCode), verificationURL: url, completeURL: address("_complete"),
            expiresAt: Date() + lifetime)
    }

    /// Asks until the user has decided. An outage meanwhile only slows that down.
    func session(pauseScale: Double) async throws -> AuthSession {
        var (interval, pause, outage): (Double, Double, StoreError?) = (self.interval, self.interval, nil)
        while true {
            try await Task.sleep(for: min(.seconds(pause * pauseScale), deadline.remaining))
            if deadline.hasPassed { throw outage ?? Self.expiry }
            var isAnswered: Bool = false
            do {
                let answer: Answer = try await client.post(
                    [("grant_type", Secret("urn:ietf:params:oauth:grant-type:device_code")), ("device_code", code)],
                    to: tokenEndpoint, within: client.timeout)
                isAnswered = true
                if let session = answer.session { return session }
                // Whatever the status: some send these two under 428 and 429.
                switch answer.response?.errorCode {
                case "authorization_pending": break
                case "slow_down": interval += 5
                // The second is Microsoft's word.
                case "access_denied", "authorization_declined": throw StoreError.signInRefused
                case "expired_token": throw Self.expiry
                default: throw client.failure(answer)
                }
                (pause, outage) = (interval, nil)
            } catch let error as StoreError where error.isOutage || (error.code == .server && !isAnswered) {
                pause = max(min(pause * 2, 60), interval, (error.retryAfter ?? .zero) / .seconds(1))
                outage = error
            }
        }
    }

    private static let expiry: StoreError = StoreError(
        .expired, "The code ran out before the sign-in was confirmed. Start again.")
}
