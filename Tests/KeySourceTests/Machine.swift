import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A home with a vault, and a TPM beside it if one is wanted.
final class Machine: Sendable {
    static let contents = ["whenUnlocked", "writableWhenLocked", "afterFirstUnlock", "always", "token-of-ada"]

    let sandbox: Sandbox
    let tpm: PrivateTPM?

    init(key: String, hasTPM: Bool = false, more: String = "") async throws {
        sandbox = try Sandbox()
        tpm = hasTPM || key == "tpm" ? try await PrivateTPM(isTapped: true) : nil
        // Without one of its own, a process must not go looking for the machine's.
        sandbox.setEnvironment(tpm?.environment ?? ["KEYBERTH_TPM": "swtpm:path=\(sandbox.home.path)/no-tpm"])
        try use(key, more: more)
    }

    func use(_ key: String, timeout: Double = 60, more: String = "") throws {
        try sandbox.configure(sessions: #"{"key": "\#(key)"}"#, timeout: timeout, more: more)
    }

    func open() async throws -> Stores { try await sandbox.open() }

    /// Makes the vault, with a device-only item of each class and a session.
    @discardableResult
    func fill(passphrase: Secret? = nil) async throws -> Stores {
        let stores = try await open()
        try await stores.initialize(passphrase: passphrase)
        for protection in Protection.all {
            try await stores.secrets.save(
                Secret("\(protection)"), for: item("named-\(protection)"),
                options: SecretOptions(protection: protection))
        }
        try await stores.sessions.save(AuthSession(accessToken: Secret("token-of-ada")), for: AccountID("ada.lovelace"))
        return stores
    }

    /// What ``fill(passphrase:)`` stored, or for each the code of what stands in the way.
    func answers() async throws -> [String] {
        let stores = try await open()
        var answers: [String] = []
        for protection in Protection.all {
            answers.append(await answer { try await stores.secrets.read(item("named-\(protection)")).get()?.value })
        }
        return answers + [await answer { try await stores.sessions.read(AccountID("ada.lovelace")).get()?.accessToken }]
    }

    /// Puts another's data in this home, and its keys too if asked.
    func copy(from other: Machine, withKeys: Bool) async throws {
        let folders = ["data"] + (withKeys ? ["state"] : [])
        let outcome = try await ChildProcess.run(
            ["cp", "-a"] + folders.map { "\(other.sandbox.home.path)/\($0)" } + [sandbox.home.path], environment: [:])
        try #require(outcome.status == 0, "\(outcome.errors)")
    }

    /// Returns nil if the work was killed before it ended, and otherwise what it printed.
    func run(_ work: String, _ operand: String = "", passphrase: String = "", dyingAt moment: Int) async throws
        -> String?
    {
        let outcome = try await sandbox.startWorker("change-keys-and-die", "\(moment)", work, operand, passphrase)
            .wait()
        try #require([0, 137].contains(outcome.status), "\(outcome.errors)")
        return outcome.status == 0 ? outcome.output : nil
    }
}

func item(_ name: String) throws -> SecretID { try SecretID(service: Sandbox.app, account: name) }

func answer(_ read: () async throws -> Secret?) async -> String {
    do { return try await read()?.revealText() ?? "missing" } catch {
        return "\((error as? StoreError)?.code.description ?? "\(error)")"
    }
}

func five(_ code: StoreError.Code) -> [String] { Array(repeating: code.description, count: 5) }

@discardableResult
func expectError(
    _ code: StoreError.Code, saying words: String = "", at location: SourceLocation = #_sourceLocation,
    _ body: () async throws -> Void
) async -> StoreError? {
    let error = await #expect(throws: StoreError.self, sourceLocation: location) { try await body() }
    #expect(
        error?.code == code && (words.isEmpty || error?.message.contains(words) == true), "\(error as Any)",
        sourceLocation: location)
    return error
}
