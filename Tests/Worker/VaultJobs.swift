#if SecretService && Vault && Postgres
import CSQLite
import Foundation
import Keyberth
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthVault

let vaultJobs: [String: Job] = [
    "obey": obey, "count-up": countUp, "die-after-commit": dieAfterCommit, "rekey-and-die": rekeyAndDie,
    "without-kernel-keyring": withoutKernelKeyring, "remove-and-end": removeAndEnd,
]

private func openVault() async throws -> Stores {
    try await Stores.open(loadConfiguration(), plugins: [.vault, .secretService, .preferences, .postgres])
}

private func id(_ name: String) throws -> SecretID { try SecretID(service: "com.example.walks", account: name) }

/// PIPE: keeps its stores open, and answers each line from the pipe with one line.
@Sendable private func obey(_ arguments: [String]) async throws {
    let stores = try await openVault()
    guard freopen(arguments[0], "r", fdopen(0, "r")) != nil else { throw CocoaError(.fileNoSuchFile) }
    while let words = readLine()?.split(separator: " ", maxSplits: 1).map(String.init) {
        if words[0] == "unlock" {
            say("\(try await stores.unlock(UnlockRequest(passphrase: Secret(words[1]))))")
            continue
        }
        do {
            switch words[0] {
            case "set":
                try await stores.secrets.save(Secret("new"), for: id(words[1]))
                say("saved")
            case "lock":
                try await stores.lockAll()
                say("locked")
            default: say(try await stores.secrets.read(id(words[1])).get()?.value.revealText() ?? "missing")
            }
        } catch let error as StoreError {
            say("\(error.code)")
        }
    }
}

/// NAME exit|kill: removes the item, and ends with its stores open.
@Sendable private func removeAndEnd(_ arguments: [String]) async throws {
    let stores = try await openVault()
    try await stores.secrets.remove(id(arguments[0]))
    withExtendedLifetime(stores) { if arguments[1] == "exit" { exit(0) } else { _ = raise(SIGKILL) } }
}

/// NAME N: N times, adds one to the item `counter` and saves an item of its own.
@Sendable private func countUp(_ arguments: [String]) async throws {
    let secrets = try await openVault().secrets
    var done = 0
    while done < Int(arguments[1]) ?? 0 {
        let seen = try await secrets.read(id("counter")).get()
        let count = seen?.value.revealText().flatMap(Int.init) ?? 0
        do {
            try await secrets.save(Secret("\(count + 1)"), for: id("counter"), expecting: seen?.version ?? .absent)
        } catch let error as StoreError where error.code == .conflict {
            continue
        }
        try await secrets.save(Secret("\(done)"), for: id("\(arguments[0])-\(done)"))
        done += 1
    }
}

/// NAME VALUE: saves the item, and is killed as soon as SQLite has committed it.
@Sendable private func dieAfterCommit(_ arguments: [String]) async throws {
    let watch: @convention(c) (OpaquePointer?, OpaquePointer?, OpaquePointer?) -> Int32 = { database, _, _ in
        sqlite3_trace_v2(
            database, UInt32(SQLITE_TRACE_PROFILE),
            { _, _, statement, _ in
                let database = sqlite3_db_handle(OpaquePointer(statement))
                if sqlite3_get_autocommit(database) != 0, sqlite3_total_changes(database) > 0 { raise(SIGKILL) }
                return 0
            }, nil)
    }
    sqlite3_auto_extension(unsafeBitCast(watch, to: (@convention(c) () -> Void).self))
    try await openVault().secrets.save(Secret(arguments[1]), for: id(arguments[0]))
}

/// PASSPHRASE: rekeys, and is killed after the first batch.
@Sendable private func rekeyAndDie(_ arguments: [String]) async throws {
    try await openVault().rekey(passphrase: Secret(arguments[0])) { _ in raise(SIGKILL) }
}

/// PROGRAM ARGUMENT...: runs it with the kernel's key calls refused, as Docker's default seccomp profile does.
@Sendable private func withoutKernelKeyring(_ arguments: [String]) async throws {
    #if arch(x86_64)
    let addKey: UInt64 = 248
    #else
    let addKey: UInt64 = 217
    #endif
    func instruction(_ code: UInt64, _ operand: UInt64, skipping: (ifTrue: UInt64, ifFalse: UInt64) = (0, 0)) -> UInt64
    {
        code | skipping.ifTrue << 16 | skipping.ifFalse << 24 | operand << 32
    }
    // Load the call's number; from add_key to keyctl, answer EPERM; allow the rest.
    let filter = [
        instruction(0x20, 0), instruction(0x35, addKey, skipping: (0, 2)),
        instruction(0x25, addKey + 2, skipping: (1, 0)), instruction(0x06, 0x5_0001), instruction(0x06, 0x7FFF_0000),
    ]
    // It is variadic, so Swift does not import it.
    let prctl = unsafeBitCast(dlsym(nil, "prctl"), to: (@convention(c) (Int32, Int, Int, Int, Int) -> Int32).self)
    let (noNewPrivileges, setSeccomp): (Int32, Int32) = (38, 22)
    let isSet = filter.withUnsafeBytes { filter in
        [filter.count / 8, Int(bitPattern: filter.baseAddress)].withUnsafeBytes { program in
            prctl(noNewPrivileges, 1, 0, 0, 0) == 0
                && prctl(setSeccomp, 2, Int(bitPattern: program.baseAddress), 0, 0) == 0
        }
    }
    if isSet { execv(arguments[0], arguments.map { strdup($0) } + [nil]) }
    throw POSIXError(POSIXErrorCode(rawValue: errno) ?? .EINVAL)
}
#endif
