import Keyberth
import KeyberthSystem

extension Command {
    static let token: Command = Command(
        name: "token", operands: ["ACCOUNT"], options: [rejected, noRefresh, wait],
        summary: "Print a valid access token, refreshing it if needed.",
        details: "A signal in mid-refresh takes effect once the reply is saved, and a second one at once. "
            + "A slow refresh is finished by a process that stays behind.", run: printToken)

    private static let rejected: Option = Option(
        name: "--rejected", help: "Standard input holds a token that a server has just refused.")
    private static let noRefresh: Option = Option(name: "--no-refresh", help: "Fail rather than refresh.")
    private static let wait: Option = Option(
        name: "--wait", value: "SECONDS", help: "Wait this long for the store to be unlocked.")

    @Sendable private static func printToken(_ call: Invocation) async throws {
        let account: AccountID = try AccountID(call.operands[0])
        let open: @Sendable () async throws -> SessionManager = {
            SessionManager(for: try await call.openStoresWithAnyOAuth(), isReadOnly: call.arguments.has(noRefresh))
        }
        if RefreshProcess.isCurrent { return try await RefreshProcess.serve(account, opening: open) }
        let timeout: Duration? = try call.arguments.seconds(of: wait).map { .seconds(min($0, 1e9)) }
        let refused: Secret? =
            call.arguments.has(rejected) ? try Console.readSecret(of: "rejected token").withoutLineEnding : nil
        if refused?.count == 0 {
            throw usageError("--rejected needs the refused token on standard input, which is empty.")
        }
        let manager: SessionManager = try await open()
        if let timeout { try await manager.waitUntilUnlocked(for: account, timeout: timeout) }
        try await call.withAccessToken(for: account, rejected: refused, from: manager) {
            try print($0, of: account, for: call)
        }
    }

    private static func print(_ token: Secret, of account: AccountID, for call: Invocation) throws {
        guard call.wantsJSON else { return try Console.write(Secret(keyFrom: [token, Secret("\n")])) }
        try call.report(
            JSON([
                "account": .string(account.description),
                "accessToken": .string(String(decoding: token.revealBytes(), as: UTF8.self)),
            ]))
    }
}

extension Invocation {
    /// Gives `use` a valid access token, and returns once this process can end without losing a refresh's reply.
    /// It may have shut the manager down by then.
    @discardableResult
    func withAccessToken<Value: Sendable>(
        for account: AccountID, rejected: Secret? = nil, from manager: SessionManager,
        _ use: @escaping @Sendable (Secret) throws -> Value
    ) async throws -> Value {
        if let token = try await manager.storedAccessToken(for: account, rejected: rejected) { return try use(token) }
        if let process = RefreshProcess(of: account, for: self, rejected: rejected) {
            try DeferredSignals.begin { _ in process.interrupt() }
            let token: Result<Secret, any Error> = await Task { try await process.token() }.result
            DeferredSignals.end()
            return try use(try token.get())
        }
        // With no process to leave behind, this one gives its answer and then waits for a slow reply itself.
        let outcome: Result<Value, any Error> = await Task {
            try use(try await manager.accessTokenDespiteSignals(for: account, rejected: rejected))
        }.result
        await manager.shutdownPatiently()
        DeferredSignals.end()
        return try outcome.get()
    }
}

extension SessionManager {
    /// Shuts down, and goes on for five minutes trying to save a reply that the store will not take.
    func shutdownPatiently() async {
        let deadline: Deadline = Deadline(after: .seconds(300))
        while await !shutdown().isEmpty, !deadline.hasPassed {}
    }

    /// Gets the token with signals deferred. After one, it throws as soon as a refresh that was sent is saved.
    func accessTokenDespiteSignals(for account: AccountID, rejected: Secret?, ignoringRepeats: Bool = false)
        async throws -> Secret
    {
        let (signals, signal): (AsyncStream<Void>, AsyncStream<Void>.Continuation) = AsyncStream.makeStream()
        try DeferredSignals.begin(ignoringRepeats: ignoringRepeats) { _ in signal.yield() }
        let call: Task<Secret, any Error> = Task { try await accessToken(for: account, rejected: rejected) }
        let watch: Task<Void, Never> = Task { for await _ in signals { call.cancel() } }
        let result: Result<Secret, any Error> = await call.result
        signal.finish()
        await watch.value
        guard call.isCancelled else { return try result.get() }
        await shutdown()
        throw StoreError(.system, "The refresh was interrupted by a signal. Try again.")
    }
}

extension Secret {
    var withoutLineEnding: Secret {
        slice(0..<withBytes { bytes in bytes.lastIndex { $0 != 0x0A && $0 != 0x0D }.map { $0 + 1 } ?? 0 })
    }
}
