import FoundationEssentials
import Keyberth
import KeyberthOAuth

extension Command {
    static let login: Command = Command(
        name: "login", operands: ["ACCOUNT"], options: [provider] + ways + [replacing],
        summary: "Sign the account in.",
        details: "Unless an option says otherwise, it stores the token response on standard input: "
            + "what an OAuth 2.0 token endpoint answers (RFC 6749, section 5.1), as JSON or form-encoded.", run: signIn)

    private static let provider: Option = Option(
        name: "--provider", value: "NAME", help: "Sign in at this provider, and not the default or only one.")
    private static let device: Option = Option(name: "--device", help: "Show a code to enter on any device.")
    private static let browser: Option = Option(name: "--browser", help: "Sign in with a browser on this machine.")
    private static let service: Option = Option(
        name: "--client-credentials", help: "Sign in as the client itself, with its secret.")
    private static let refreshToken: Option = Option(
        name: "--refresh-token", help: "Standard input holds only a refresh token.")
    private static let personalToken: Option = Option(
        name: "--personal-token", help: "Standard input holds a personal access token.")
    private static let ways: [Option] = [device, browser, service, refreshToken, personalToken]
    private static let replacing: Option = Option(
        name: "--replacing", value: "OLD", help: "Sign this account out first.")

    @Sendable private static func signIn(_ call: Invocation) async throws {
        let account: AccountID = try AccountID(call.operands[0])
        let old: AccountID? = try call.arguments.value(of: replacing).map(AccountID.init(_:))
        let name: String? = call.arguments.value(of: provider)
        let given: [String] = ways.filter(call.arguments.has).map(\.name)
        guard given.count <= 1 else { throw usageError("Give only one of \(given.joined(separator: " and ")).") }
        guard old == nil || given != [service.name] else {
            throw usageError("--client-credentials does not go with --replacing.")
        }
        let manager: SessionManager = SessionManager(for: try await call.openStoresWithAnyOAuth())
        switch given.first {
        case device.name:
            try await manager.signInWithDevice(as: account, provider: name, replacing: old) { prompt in
                Console.note("Open \(prompt.verificationURL) and enter the code \(prompt.userCode)")
                if let url = prompt.completeURL { Console.note("Or open \(url)") }
            }
        case browser.name:
            try await manager.signInWithBrowser(as: account, provider: name, replacing: old) { url in
                Console.note("If no browser opens, go to this address in one on this machine:")
                Console.note(url)
                openBrowser(at: url, environment: call.environment)
            }
        case service.name:
            try await manager.signInAsService(account, provider: name)
        case refreshToken.name:
            let session: AuthSession = AuthSession(refreshToken: try readToken("refresh token"))
            guard !manager.providers.all.isEmpty else {
                throw StoreError(
                    .configuration, "A refresh token is of no use without its provider. Add that to the configuration.")
            }
            try await manager.signIn(session, as: account, provider: name, replacing: old)
        case personalToken.name:
            let session: AuthSession = AuthSession(personalAccessToken: try readToken("personal access token"))
            try await manager.signIn(session, as: account, provider: name, replacing: old)
        default:
            let session: AuthSession = try readResponse(canRefresh: !manager.providers.all.isEmpty)
            try await manager.signIn(session, as: account, provider: name, replacing: old)
        }
        let result: JSON = JSON(["account": .string(account.description), "signedIn": .bool(true)])
        guard given == [device.name] || given == [browser.name] else { return try call.report(result) }
        try call.confirm(result, "Signed in as \(account.description).")
    }

    /// A token response, which may lack the access token if there is a provider to get one from.
    private static func readResponse(canRefresh: Bool) throws -> AuthSession {
        let body: Secret = try Console.readSecret(of: "token response")
        do { return try AuthSession(tokenResponse: body, receivedAt: Date()) } catch let error as StoreError
            where error.code == .invalidInput
        {
            guard let response = try? TokenResponse(body, isLive: false) else {
                throw StoreError(
                    .invalidInput, "\(error.message) For a bare token, add --refresh-token or --personal-token.")
            }
            guard canRefresh, !response.isError, response.text("access_token") == nil, let token = response.refreshToken
            else { throw error }
            return AuthSession(refreshToken: token)
        }
    }

    /// One word, in any of the encodings and line endings that editors save.
    private static func readToken(_ subject: String) throws -> Secret {
        var bytes: [UInt8] = try Console.readSecret(of: subject).revealBytes()
        var text: [UInt8] = Text.utf8(from: bytes) ?? []
        defer {
            Secret.wipe(&bytes)
            Secret.wipe(&text)
        }
        let words: [ArraySlice<UInt8>] = text.split { $0 == 0x20 || (0x09...0x0D).contains($0) }
        guard words.count == 1, words[0].allSatisfy({ (0x21...0x7E).contains($0) }),
            !"{\"".utf8.contains(words[0][words[0].startIndex])
        else {
            throw StoreError(.invalidInput, "Standard input must hold the \(subject) alone, with no spaces or quotes.")
        }
        return Secret(bytes: words[0])
    }
}
