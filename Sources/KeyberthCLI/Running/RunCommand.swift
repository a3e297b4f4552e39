import Keyberth

extension Command {
    static let runProgram: Command = Command(
        name: "run", options: [secretVariable, tokenVariable, .service, .group, .prompt], takesProgram: true,
        summary: "Become a program, with secrets and tokens in its environment.",
        details: "If one is missing or locked, the program does not start. Its exit status and signals are its own. "
            + "The status is 127 if there is no such program, and 126 if it cannot be run.", run: becomeProgram)

    private typealias Binding = (variable: String, source: String)

    private static let secretVariable: Option = Option(
        name: "--secret", value: "VAR=NAME", help: "Set the variable VAR to the secret NAME. It may be repeated.",
        repeats: true)
    private static let tokenVariable: Option = Option(
        name: "--token", value: "VAR=ACCOUNT",
        help: "Set VAR to the account's access token, refreshed if needed. It may be repeated.", repeats: true)

    @Sendable private static func becomeProgram(_ call: Invocation) async throws {
        var program: Program = Program(lastArguments: call.operands.count)
        let secrets: [Binding] = try bindings(of: secretVariable, in: call)
        let tokens: [(variable: String, account: AccountID)] = try bindings(of: tokenVariable, in: call).map {
            ($0.variable, try AccountID($0.source))
        }
        var seen: Set<String> = []
        for variable in secrets.map(\.variable) + tokens.map(\.variable) where !seen.insert(variable).inserted {
            throw usageError("The variable \(variable) is given twice.")
        }

        let stores: Stores = try await call.openStoresWithAnyOAuth()
        let items: SecretItems = try call.secretItems(in: stores)
        for (variable, name) in secrets {
            let stored: StoredSecret = try await call.readSecret(call.secretID(name, in: items), from: items)
                .required("secret \(Text.quoted(name))")
            try program.set(variable, to: stored.value, from: "The secret \(Text.quoted(name))")
        }
        for (variable, account) in tokens {
            let manager: SessionManager = SessionManager(for: stores)
            let first: Secret = try await call.withAccessToken(for: account, from: manager) { $0 }
            // If this process had to wait for a slow refresh, the token from before it may have expired.
            let token: Secret = try await manager.storedAccessToken(for: account, rejected: nil) ?? first
            try program.set(variable, to: token, from: "The token of \(Text.quoted(account.description))")
        }
        // An exec runs no exit handler, and would cut off whatever is still being written.
        if let unsaved = await stores.close().first { throw unsaved.obstacle }
        try program.become()
    }

    private static func bindings(of option: Option, in call: Invocation) throws -> [Binding] {
        try call.arguments.values(of: option).map { text in
            let parts: [Substring] = text.split(separator: "=", maxSplits: 1, omittingEmptySubsequences: false)
            guard parts.count == 2, parts[0].first?.isNumber == false,
                parts[0].allSatisfy({ $0.isASCII && ($0.isLetter || $0.isNumber || $0 == "_") })
            else {
                throw usageError(
                    "Write \(option.synopsis), where VAR is ASCII letters, digits and _, and does not start with a digit."
                )
            }
            return (String(parts[0]), String(parts[1]))
        }
    }
}
