import CSQLite
import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A vault in a sandbox, unlocked, with whatever its key source needs.
final class Vault: Sendable {
    enum Key: String, CaseIterable {
        case file, passphrase
        case keyring = "secret-service"
        case credential = "systemd-credential"
    }

    static let passphrase = Secret(Backend.passphrase)
    static let request = UnlockRequest(passphrase: passphrase)

    let sandbox: Sandbox
    let keyring: PrivateKeyring?

    init(_ key: Key = .file, holdsSnapshots: Bool = false, more: String = "", isMade: Bool = true) async throws {
        sandbox = try Sandbox()
        keyring = key == .keyring ? try await PrivateKeyring(home: sandbox.home) : nil
        sandbox.setEnvironment(keyring?.environment ?? [:])
        if key == .credential {
            try sandbox.write(String(repeating: "5a", count: 32), to: "credentials/keyberth.key")
            sandbox.setEnvironment(["CREDENTIALS_DIRECTORY": "\(sandbox.home.path)/credentials"])
        }
        try sandbox.configure(
            sessions: #"{"key": "\#(key.rawValue)"}"#, snapshots: holdsSnapshots ? #"{"backend": "vault"}"# : "{}",
            more: more)
        try sandbox.write(Backend.passphrase + "\n", to: "passphrase.txt")
        if isMade { try await open().initialize(passphrase: Self.passphrase) }
    }

    var path: String { "\(sandbox.dataFolder)/vault.sqlite" }
    var passphraseFile: String { "\(sandbox.home.path)/passphrase.txt" }

    func open() async throws -> Stores { try await sandbox.open() }

    /// Runs SQL behind the vault's back, and returns the first column of the answer.
    @discardableResult
    func sql(_ script: String) throws -> [Data] {
        var database: OpaquePointer?
        defer { sqlite3_close(database) }
        try #require(sqlite3_open(path, &database) == SQLITE_OK)
        sqlite3_busy_timeout(database, 60_000)
        var column: [Data] = []
        for text in script.split(separator: ";") {
            var statement: OpaquePointer?
            defer { sqlite3_finalize(statement) }
            try #require(sqlite3_prepare_v2(database, String(text), -1, &statement, nil) == SQLITE_OK)
            while sqlite3_step(statement) == SQLITE_ROW {
                let start = sqlite3_column_blob(statement, 0)
                column.append(start.map { Data(bytes: $0, count: Int(sqlite3_column_bytes(statement, 0))) } ?? Data())
            }
            try #require(sqlite3_reset(statement) == SQLITE_OK)
        }
        return column
    }

    /// The header and every row.
    func content() throws -> [Data] {
        try sql("SELECT bytes FROM header; SELECT hex(id) || hex(details) || hex(value) FROM records ORDER BY id")
    }

    /// Puts these bytes in place of the vault, with no log beside them.
    func replaceFile(with bytes: Data) throws {
        for suffix in ["", "-wal", "-shm"] { try Folder.remove(path + suffix) }
        try #require(FileManager.default.createFile(atPath: path, contents: bytes))
    }

    /// The whole vault as one file.
    func file() throws -> Data {
        try sql("PRAGMA wal_checkpoint(TRUNCATE)")
        return try #require(try sandbox.files(in: sandbox.dataFolder)[path])
    }
}

extension Stores {
    func id(_ name: String) throws -> SecretID { try SecretID(service: configuration.app, account: name) }

    func set(_ name: String, _ text: String, _ protection: Protection? = nil, portable: Bool = false) async throws {
        try await secrets.save(
            Secret(text), for: id(name), options: SecretOptions(protection: protection, thisDeviceOnly: !portable))
    }

    func text(_ name: String) async throws -> String? { try await secrets.read(id(name)).get()?.value.revealText() }

    /// The item's text, "missing", or the code of what stands in the way.
    func answer(_ name: String) async throws -> String {
        do { return try await text(name) ?? "missing" } catch let error as StoreError { return "\(error.code)" }
    }

    /// Saves "a" to "d" under the names "A" to "D", each in its class.
    func setEachClass(portable: Bool = false) async throws {
        for name in ["A", "B", "C", "D"] {
            try await set(name, name.lowercased(), Protection(named: name), portable: portable)
        }
    }

    func answersOfEachClass() async throws -> [String] {
        try await [answer("A"), answer("B"), answer("C"), answer("D")]
    }
}

extension Sandbox {
    /// Runs a script, which must succeed, in the folder above the app's data. `$app` is the data folder's name.
    func shell(_ script: String, under wrapper: [String] = []) async throws {
        let outcome = try await ChildProcess.run(
            wrapper + ["sh", "-ec", #"cd "$XDG_DATA_HOME"; app=\#(Self.app); \#(script)"#], environment: environment)
        try #require(outcome.status == 0, "\(script): \(outcome.errors)")
    }

    /// Runs the command behind another program, such as a sandbox.
    @discardableResult
    func keyberth(under wrapper: [String], _ arguments: String..., input: String = "") async throws
        -> ChildProcess.Outcome
    {
        try await ChildProcess.run(
            wrapper + [Products.command, "--app", Self.app] + arguments, environment: environment,
            input: Array(input.utf8))
    }
}

/// Whether this machine lets a program run to a good end.
func succeeds(_ arguments: String...) async -> Bool {
    (try? await ChildProcess.run(arguments, environment: ["PATH": processVariable("PATH") ?? ""]).status) == 0
}

func expectError(
    _ code: StoreError.Code, saying words: String = "", at location: SourceLocation = #_sourceLocation,
    _ body: () async throws -> Void
) async {
    let error = await #expect(throws: StoreError.self, sourceLocation: location) { try await body() }
    guard let error else { return }
    #expect(
        error.code == code && (words.isEmpty || error.message.contains(words)), "\(error)", sourceLocation: location)
}

/// Another process that keeps the stores open and does as it is asked.
final class Resident {
    private let process: ChildProcess
    private let pipe: OpenFile
    private var asked = 0

    init(in sandbox: Sandbox, withoutKernelKeyring: Bool = false, under wrapper: [String] = []) throws {
        let path = "\(sandbox.home.path)/run/\(UUID())"
        try systemCall("make a pipe") { mkfifo(path, 0o600) }
        pipe = OpenFile(owning: try systemCall("open a pipe") { Glibc.open(path, O_RDWR | O_CLOEXEC) }, path: path)
        let denial = withoutKernelKeyring ? [Products.worker, "without-kernel-keyring"] : []
        process = try ChildProcess(
            wrapper + denial + [Products.worker, "obey", path], environment: sandbox.environment)
    }

    func ask(_ line: String) async throws -> String {
        try pipe.write(Array("\(line)\n".utf8))
        asked += 1
        return try await poll(for: "an answer") {
            try #require(process.isRunning, "\(process.errors)")
            let lines = process.output.split(separator: "\n")
            return lines.count == asked ? lines.last.map(String.init) : nil
        }
    }

    func answersOfEachClass() async throws -> [String] {
        try await [ask("read A"), ask("read B"), ask("read C"), ask("read D")]
    }
}
