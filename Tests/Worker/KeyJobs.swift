#if SecretService && Vault && Postgres
import CSQLite
import Foundation
import Keyberth
import KeyberthPreferences
import KeyberthTPM
import KeyberthVault
import Synchronization

private let momentsLeft = Atomic(0)

let keyJobs: [String: Job] = ["change-keys-and-die": changeKeysAndDie]

/// N add|remove|recover|migrate OPERAND PASSPHRASE: dies at the Nth moment just before or after a transaction begins or
/// commits. An empty passphrase is none. `add` prints the code.
@Sendable private func changeKeysAndDie(_ arguments: [String]) async throws {
    let plugins: [StorePlugin] = [.vault, .preferences, .tpm]
    let watch: @convention(c) (OpaquePointer?, OpaquePointer?, OpaquePointer?) -> Int32 = { database, _, _ in
        sqlite3_trace_v2(
            database, UInt32(SQLITE_TRACE_STMT | SQLITE_TRACE_PROFILE),
            { event, _, statement, _ in
                let text = sqlite3_sql(OpaquePointer(statement)).map { String(cString: $0) } ?? ""
                let isMoment =
                    text.hasPrefix("COMMIT") || (text.hasPrefix("BEGIN IMMEDIATE") && event == SQLITE_TRACE_STMT)
                if isMoment, momentsLeft.subtract(1, ordering: .relaxed).newValue == 0 { raise(SIGKILL) }
                return 0
            }, nil)
    }
    momentsLeft.store(Int(arguments[0]) ?? 0, ordering: .relaxed)
    sqlite3_auto_extension(unsafeBitCast(watch, to: (@convention(c) () -> Void).self))
    let stores = try await Stores.open(loadConfiguration(), plugins: plugins)
    let (operand, passphrase) = (arguments[2], arguments[3].isEmpty ? nil : Secret(arguments[3]))
    switch arguments[1] {
    case "add": say(try await stores.addRecoveryCode(passphrase: passphrase).code.revealText() ?? "")
    case "remove": try await stores.removeKeySlot(operand, passphrase: passphrase)
    case "recover": try await stores.recover(with: Secret(operand), passphrase: passphrase)
    default:
        var target = stores.configuration
        target.sessions.key = operand
        try await Stores.migrate(from: stores.configuration, to: target, plugins: plugins)
    }
}
#endif
