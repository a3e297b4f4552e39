import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// A backend and a key source that release 1.0.0 has.
struct Setup: CustomTestStringConvertible {
    static let all: [Setup] =
        ["vault", "postgres"].flatMap { backend in
            ["file", "passphrase", "secret-service", "systemd-credential"].map { Setup(backend: backend, key: $0) }
        } + [Setup(backend: "secret-service", key: "file")]
    static let backends = all.filter { $0.key == "file" }

    let backend: String
    let key: String

    var testDescription: String { "\(backend), \(key)" }
}

enum Release: CaseIterable {
    case first, current

    /// scripts/setup-release.sh builds it.
    static let folder = "\(Products.root)/.build/release-1.0.0"

    var command: String { self == .first ? "\(Self.folder)/keyberth" : Products.command }
}

/// One home that both releases' commands use.
final class Installation: Sendable {
    let sandbox: Sandbox
    let passphraseFile: String
    private let keyring: PrivateKeyring?

    init(_ setup: Setup, more: String = "") async throws {
        try #require(try FileStatus.of(Release.first.command) != nil, "Run scripts/setup-release.sh first.")
        sandbox = try Sandbox()
        let needsKeyring = [setup.backend, setup.key].contains("secret-service")
        keyring = needsKeyring ? try await PrivateKeyring(home: sandbox.home) : nil
        sandbox.setEnvironment(keyring?.environment ?? [:])
        let keyFile = try sandbox.write(String(repeating: "5a", count: 32), to: "credentials/keyberth.key")
        sandbox.setEnvironment(["CREDENTIALS_DIRECTORY": Folder.parent(of: keyFile)])
        passphraseFile = try sandbox.write(Backend.passphrase, to: "passphrase.txt")
        var members = #""backend": "\#(setup.backend)", "key": "\#(setup.key)""#
        if setup.backend == "postgres" {
            members += #", "url": "\#(try await PrivatePostgres.shared().makeDatabase())", "keyFile": "\#(keyFile)""#
        }
        try sandbox.configure(sessions: "{\(members)}", snapshots: "{\(members)}", more: more)
        if setup.key == "passphrase" { try await succeed(.first, "init", "--passphrase-file", passphraseFile) }
    }

    func start(_ release: Release, _ arguments: [String], input: String = "", adding variables: [String: String] = [:])
        throws -> ChildProcess
    {
        try ChildProcess(
            [release.command, "--app", Sandbox.app] + arguments,
            environment: sandbox.environment.merging(variables) { $1 },
            input: Array(input.utf8))
    }

    /// Release 1.0.0 opens a session with its first call, which now and then aborts gnome-keyring. This one must not.
    private func run(_ release: Release, _ arguments: [String], input: String = "") async throws -> ChildProcess.Outcome
    {
        let outcome = try await start(release, arguments, input: input).wait()
        guard release == .first, let keyring, !keyring.isRunning else { return outcome }
        try await keyring.restart(locked: false)
        return outcome.status == 0 ? outcome : try await start(release, arguments, input: input).wait()
    }

    @discardableResult
    func succeed(_ release: Release, _ arguments: String..., input: String = "") async throws -> String {
        let outcome = try await run(release, arguments, input: input)
        try #require(outcome.status == 0, "\(release) \(arguments): \(outcome.errors)")
        return outcome.output
    }

    /// What the command printed, or its error's code. A token comes without its line ending.
    func answer(_ release: Release, _ arguments: String...) async throws -> String {
        let outcome = try await run(release, arguments)
        if outcome.status == 0 { return outcome.output.trimmingCharacters(in: .newlines) }
        let errors = try await run(release, ["--json"] + arguments.filter { $0 != "--json" }).errors
        return errors.firstMatch(of: /"code": ?"(\w+)"/).map { String($0.1) } ?? outcome.errors
    }
}
