import Keyberth

/// git's credential helper.
///
/// One secret holds all of a server's credentials, the latest first. The user names are inside it, since some are tokens.
struct GitHelper {
    static let actions: [String] = ["get", "store", "erase"]
    static let account: Option = Option(
        name: "--account", value: "ACCOUNT",
        help: "Give the server of --url this account's access token, refreshed if needed.")
    static let url: Option = Option(
        name: "--url", value: "URL", help: "The only server that gets the token, such as https://git.example.com.")
    static let username: Option = Option(
        name: "--username", value: "USER",
        help: "The user name that goes with the token, if git has none. The default is oauth2.")

    private static let service: String = "git-credentials"
    private static let mostTries: Int = 16

    private let call: Invocation
    private let action: String

    init(_ call: Invocation) {
        self.call = call
        action = call.operands[0]
    }

    func run() async throws {
        guard Self.actions.contains(action) else {
            // git asks helpers to pass over the actions of its later versions in silence.
            guard Text.nearMiss(of: action, among: Self.actions) != nil || Console.isTerminal(0) else { return }
            throw usageError("ACTION is one of: \(Self.actions.joined(separator: ", ")).")
        }
        try await answer()
    }

    /// git takes a helper that fails for one that has nothing, and would ask for a password. The arguments are as they
    /// were given, since the failure may be in them.
    static func stopGit(ifAskedBy arguments: [String]) {
        let isGit: Bool = zip(arguments, arguments.dropFirst()).contains { ($0, $1) == ("credential", "git") }
        if isGit, arguments.contains("get"), !arguments.contains("--") { try? Console.print("quit=1") }
    }

    private func answer() async throws {
        let signIn: (account: AccountID, origin: String)? = try configuredAccount()
        var bytes: [UInt8] = try Console.read(limit: Limits.secret, of: "request")
        guard let request = GitCredential.all(in: Secret(taking: &bytes))?.first, let url = request.url else {
            throw usageError("Standard input must hold git's lines of KEY=VALUE, with protocol and host in UTF-8.")
        }
        if let signIn, signIn.origin == request.origin.map(Self.withoutDefaultPort) {
            return try await answer(request, withTokenOf: signIn.account)
        }
        // Nothing can be stored under so long a name, so git may go on to ask for a password.
        if action != "store", Text.composed(url).utf8.count > Limits.identifier { return }
        let stores: Stores = try await call.openStoresWithAnyOAuth()
        let items: SecretItems = stores.secrets
        let id: SecretID = try SecretID(service: Self.service, account: url)
        switch action {
        case "get":
            let found: GitCredential? = try await stored(id, in: items).credentials.first {
                $0.matches(request, in: "username") && !$0.hasExpired
            }
            if let found { try Console.write(found.text) } else { try await stores.requireUsableForCredentials() }
        case "store":
            guard request["username"] != nil, request["password"] != nil else {
                throw usageError("A credential needs a username and a password.")
            }
            try await change(id, in: items) { [request] + $0.filter { !$0.matches(request, in: "username") } }
        default:
            try await change(id, in: items) { $0.filter { !$0.matches(request, in: "username", "password") } }
        }
    }

    private func answer(_ request: GitCredential, withTokenOf account: AccountID) async throws {
        // The session has the token already.
        if action == "store" { return }
        let manager: SessionManager = SessionManager(for: try await call.openStoresWithAnyOAuth())
        guard action == "get" else {
            // The server has refused this token, so the next `get` must find another.
            guard let rejected = request["password"], rejected.count > 0 else { return }
            return try await call.withAccessToken(for: account, rejected: rejected, from: manager) { _ in }
        }
        let user: Secret = request["username"] ?? Secret(call.arguments.value(of: Self.username) ?? "oauth2")
        try await call.withAccessToken(for: account, from: manager) { token in
            guard [user, token].allSatisfy({ $0.withBytes { !$0.contains { [0, 0x0A, 0x0D].contains($0) } } }) else {
                throw usageError("The user name or the token holds a line ending or a NUL, which git cannot take.")
            }
            var reply: GitCredential = GitCredential()
            (reply["username"], reply["password"]) = (user, token)
            try Console.write(reply.text)
        }
    }

    /// git asks a helper about every server, so a token is tied to one.
    private func configuredAccount() throws -> (account: AccountID, origin: String)? {
        guard [Self.account, Self.url, Self.username].contains(where: call.arguments.has) else { return nil }
        guard let name = call.arguments.value(of: Self.account), let url = call.arguments.value(of: Self.url) else {
            throw usageError("A token needs both --account ACCOUNT and --url URL, the only server that may have it.")
        }
        let parts: [Substring] = url.lowercased().split(separator: "/")
        guard parts.count == 2, parts[0].hasSuffix(":"), !parts[1].contains("@") else {
            throw usageError("--url takes a protocol and a host with no user or path, such as https://git.example.com.")
        }
        return (try AccountID(name), Self.withoutDefaultPort("\(parts[0])//\(parts[1])"))
    }

    private static func withoutDefaultPort(_ origin: String) -> String {
        origin.hasPrefix("https:") && origin.hasSuffix(":443") ? String(origin.dropLast(4)) : origin
    }

    private func stored(_ id: SecretID, in items: SecretItems) async throws -> (
        credentials: [GitCredential], version: SecretVersion
    ) {
        guard let item = try await items.read(id).get() else { return ([], .absent) }
        guard let credentials = GitCredential.all(in: item.value) else {
            throw StoreError(
                .damaged,
                "The secret \(Text.quoted(id.account)) is not in git's format. "
                    + "Remove it with `keyberth secret delete --service \(Self.service)`.")
        }
        return (credentials, item.version)
    }

    /// git stores a credential after each use, and that must not cost a write.
    private func change(_ id: SecretID, in items: SecretItems, _ edit: ([GitCredential]) -> [GitCredential])
        async throws
    {
        for triesLeft in (0..<Self.mostTries).reversed() {
            let (old, version): ([GitCredential], SecretVersion) = try await stored(id, in: items)
            let new: [Secret] = edit(old).map(\.text)
            if new == old.map(\.text) { return }
            do {
                guard !new.isEmpty else { return try await items.remove(id, expecting: version) }
                try await items.save(
                    Secret(keyFrom: Array(new.flatMap { [$0, Secret("\n")] }.dropLast())), for: id,
                    options: SecretOptions(kind: .internetPassword), expecting: version)
                return
            } catch let error as StoreError where error.code == .conflict && triesLeft > 0 {
                // Rivals that all start over at once would only meet again.
                try await Task.sleep(for: .milliseconds(Int.random(in: 0...(5 * (Self.mostTries - triesLeft)))))
            }
        }
    }
}
