#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthOAuth
import KeyberthSystem
import Synchronization

let exitJobs: [String: Job] = [
    "token-then-exit": tokenThenExit, "own-client-then-exit": ownClientThenExit, "openssl-at-exit": openSSLAtExit,
    "exit-while-connecting": exitWhileConnecting, "read-in-exit-handler": readInExitHandler,
    "write-to-closed-pipe": writeToClosedPipe,
]

private let isExiting = Atomic(false)
private let hasUsedOpenSSL = Atomic(false)

/// Prints the token of `ada`, and ends with no shutdown.
@Sendable private func tokenThenExit(_ arguments: [String]) async throws {
    let stores = try await openConfigured()
    let manager = SessionManager(stores: stores, authority: try stores.configuration.oauth.map(TokenAuthority.init))
    say(try await manager.accessToken(for: AccountID("ada")).revealText() ?? "")
}

/// The same for an app that links OpenSSL, and first uses it in a refresh that ends only once the exit has begun.
@Sendable private func ownClientThenExit(_ arguments: [String]) async throws {
    dlopen("libcrypto.so.3", RTLD_NOW | RTLD_GLOBAL)
    let authority = TokenAuthority(refresh: { _ in
        // This handler runs after one that OpenSSL installs.
        atexit { isExiting.store(true, ordering: .releasing) }
        hasUsedOpenSSL.store(useOpenSSL(), ordering: .releasing)
        while !isExiting.load(ordering: .acquiring) { try await Task.sleep(for: .milliseconds(5)) }
        guard isOpenSSLUsable() else { throw CocoaError(.featureUnsupported) }
        return AuthSession(accessToken: Secret("access-own"), refreshToken: Secret("refresh-own"))
    })
    let manager = SessionManager(stores: try await openConfigured(), authority: authority)
    say(try await manager.accessToken(for: AccountID("ada")).revealText() ?? "")
    while !hasUsedOpenSSL.load(ordering: .acquiring) { try await Task.sleep(for: .milliseconds(5)) }
}

/// Gets a token and uses the OpenSSL which that has loaded. Its last exit handler prints whether that is still usable.
@Sendable private func openSSLAtExit(_ arguments: [String]) async throws {
    atexit { say("usable at exit: \(isOpenSSLUsable())") }
    try await tokenThenExit(arguments)
    say("used: \(useOpenSSL())")
}

/// Exits while a task is connecting. `stage` is in the test's preloaded library.
@Sendable private func exitWhileConnecting(_ arguments: [String]) async throws {
    guard let stage = dlsym(nil, "stage")?.assumingMemoryBound(to: Int32.self) else { exit(2) }
    stage.pointee = 1
    Task { try await openConfigured().sessions.read(AccountID("ada")) }
    while stage.pointee != 2 { try await Task.sleep(for: .milliseconds(1)) }
    say("connecting")
    stage.pointee = 3
}

/// Opens the stores again in an exit handler that runs after Keyberth's, and prints the token of `ada`.
@Sendable private func readInExitHandler(_ arguments: [String]) async throws {
    atexit {
        let done = DispatchSemaphore(value: 0)
        Task.detached {
            defer { done.signal() }
            say(try await openConfigured().sessions.read(AccountID("ada")).get()?.accessToken.revealText() ?? "")
        }
        done.wait()
    }
    await (try openConfigured()).close()
}

/// Prints the error of a write that would end a process which leaves SIGPIPE as it is.
@Sendable private func writeToClosedPipe(_ arguments: [String]) async throws {
    signal(SIGPIPE, SIG_DFL)
    let code = try await BlockingQueue("a pipe").perform(within: .seconds(60)) { _ in
        var ends: [Int32] = [-1, -1]
        pipe(&ends)
        close(ends[0])
        return write(ends[1], "x", 1) == -1 ? errno : 0
    }
    say(code == EPIPE ? "EPIPE" : "\(code)")
}

private func openSSLFunction<Function>(_ name: String) -> Function? {
    dlopen("libcrypto.so.3", RTLD_NOW | RTLD_NOLOAD).flatMap { dlsym($0, name) }
        .map { unsafeBitCast($0, to: Function.self) }
}

private func useOpenSSL() -> Bool {
    let random: (@convention(c) (UnsafeMutablePointer<UInt8>, Int32) -> Int32)? = openSSLFunction("RAND_bytes")
    var byte: UInt8 = 0
    return random?(&byte, 1) == 1
}

/// After its clean-up, OpenSSL refuses to start again.
private func isOpenSSLUsable() -> Bool {
    let start: (@convention(c) (UInt64, UnsafeRawPointer?) -> Int32)? = openSSLFunction("OPENSSL_init_crypto")
    return start?(0, nil) == 1
}
#endif
