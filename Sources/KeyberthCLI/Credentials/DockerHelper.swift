import Keyberth

/// Docker's credential helper. One secret holds a registry's user name and password, as JSON.
struct DockerHelper {
    static let actions: [String] = ["get", "store", "erase", "list"]

    private static let program: String = "docker-credential-keyberth"
    private static let service: String = "docker-credentials"
    /// Docker takes exactly this for "no credentials", and any other text for a failure.
    private static let notFound: String = "credentials not found in native keychain"

    let call: Invocation

    /// What goes before the arguments when the command is run under the name that Docker looks for.
    static func impliedArguments(ofProgram path: String) -> [String] {
        guard let name = path.split(separator: "/").last else { return [] }
        if name == program { return ["credential", "docker"] }
        guard name.hasPrefix("\(program)-") else { return [] }
        return ["credential", "docker", Option.app.name, String(name.dropFirst(program.count + 1))]
    }

    func run() async throws {
        guard Self.actions.contains(call.operands[0]) else {
            throw usageError("ACTION is one of: \(Self.actions.joined(separator: ", ")).")
        }
        do { try await answer() } catch let error where !(error is Exit || error is StandardStream.ReaderGone) {
            // Docker reads the cause here, but often drops it. So it goes to standard error as well.
            if !Console.isTerminal(1) { try? Console.print(Text.printable(StoreError(reporting: error).message)) }
            throw error
        }
    }

    private func answer() async throws {
        switch call.operands[0] {
        case "get":
            let id: SecretID = try readRegistry()
            let stores: Stores = try await call.openStoresWithAnyOAuth()
            guard let (user, secret) = try await credential(id, in: stores.secrets) else {
                try await stores.requireUsableForCredentials()
                try Console.print(Self.notFound)
                throw Exit(code: .missing)
            }
            try Console.print(JSON(["ServerURL": .string(id.account), "Username": user, "Secret": secret]).text)
        case "store": try await store()
        case "erase":
            let id: SecretID = try readRegistry()
            try await items().remove(id)
        default:
            let stores: Stores = try await call.openStoresWithAnyOAuth()
            let items: SecretItems = stores.secrets
            var users: [JSON.Member] = []
            for listing in try await items.list(matching: SecretQuery(service: Self.service)) {
                guard let found = try await credential(listing.id, in: items) else { continue }
                users.append(JSON.Member(listing.id.account, found.user))
            }
            if users.isEmpty { try await stores.requireUsableForCredentials() }
            try Console.print(JSON.object(users).text)
        }
    }

    private func store() async throws {
        var bytes: [UInt8] = try Console.read(limit: Limits.secret, of: "credential")
        defer { Secret.wipe(&bytes) }
        let given: JSON = try JSON(parsing: bytes, of: "credential")
        guard let url = given["ServerURL"]?.string, let (user, secret) = Self.parts(of: given) else {
            throw usageError("Standard input must hold a JSON object with the strings ServerURL, Username and Secret.")
        }
        let id: SecretID = try Self.id(of: url)
        var value: [UInt8] = JSON(["Username": user, "Secret": secret]).bytes
        try await items().save(Secret(taking: &value), for: id, options: SecretOptions(kind: .internetPassword))
    }

    private func items() async throws -> SecretItems { try await call.openStoresWithAnyOAuth().secrets }

    private func credential(_ id: SecretID, in items: SecretItems) async throws -> (user: JSON, secret: JSON)? {
        guard let stored = try await items.read(id).get() else { return nil }
        guard let parts = (try? JSON(parsing: stored.value.revealBytes(), of: "credential")).flatMap(Self.parts) else {
            throw StoreError(
                .damaged, "The secret \(Text.quoted(id.account)) is not in Docker's format. Run `docker logout` for it."
            )
        }
        return parts
    }

    private func readRegistry() throws -> SecretID {
        guard let url = String(validating: try Console.read(limit: 4096, of: "registry's address"), as: UTF8.self)
        else {
            throw usageError("The registry's address is not UTF-8.")
        }
        return try Self.id(of: url)
    }

    static func id(of url: String) throws -> SecretID {
        let words: [Substring] = url.split(whereSeparator: \.isWhitespace)
        guard words.count == 1 else { throw usageError("The registry's address is missing, or is not one word.") }
        return try SecretID(service: service, account: String(words[0]))
    }

    static func parts(of json: JSON) -> (user: JSON, secret: JSON)? {
        guard let user = json["Username"]?.string, let secret = json["Secret"]?.string else { return nil }
        return (.string(user), .string(secret))
    }
}
