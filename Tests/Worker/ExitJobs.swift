#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthOAuth
import Synchronization

let exitJobs: [String: Job] = [
    "token-then-exit": tokenThenExit, "own-client-then-exit": ownClientThenExit, "openssl-at-exit": openSSLAtExit,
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
