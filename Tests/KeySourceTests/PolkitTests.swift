import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// An ordinary user at a machine with its own polkitd. polkit would let root in without asking.
private final class Workstation: Sendable {
    private static let script = "\(Products.root)/Tests/Servers/polkit_machine.py"

    let sandbox: Sandbox
    private let machine: ChildProcess

    init(_ method: String, hasPolicy: Bool = true) async throws {
        sandbox = try Sandbox()
        try sandbox.configure()
        try await sandbox.keyberth("secret", "set", "pin", "--require-presence", input: "4711")
        try sandbox.write("export", to: "export.txt")
        let policy = hasPolicy ? ["\(Products.root)/data/org.keyberth.policy"] : []
        let machine = try ChildProcess.daemon(
            [
                "unshare", "--mount", "/usr/bin/python3", Self.script, "serve", sandbox.home.path, Products.command,
                method,
            ] + policy,
            environment: sandbox.environment)
        try await machine.waitUntilReady("polkitd") { machine.output.contains("ready") }
        self.machine = machine
    }

    /// Returns the exit code, the output or the error's code, and how often the user was asked.
    func run(_ arguments: String..., answering answer: String) async throws -> String {
        let outcome = try await ChildProcess.run(
            ["nsenter", "--mount", "--target", "\(machine.pid)", "/usr/bin/python3", Self.script, "run", answer]
                + ["--app", Sandbox.app, "--json"] + arguments, environment: sandbox.environment)
        let value = outcome.output.firstMatch(of: /"base64": ?"([^"]*)"/).flatMap { Data(base64Encoded: String($0.1)) }
        let result =
            value.map { String(decoding: $0, as: UTF8.self) }
            ?? outcome.errors.firstMatch(of: /"code": ?"(\w+)"/).map { String($0.1) } ?? "done"
        return
            "\(outcome.status) \(result), \(outcome.errors.firstMatch(of: /prompts: \d+/).map { String($0.0) } ?? outcome.errors)"
    }
}

@Suite(.enabled("It takes root, to act as another user.") { geteuid() == 0 }) struct PolkitTests {
    @Test func aPasswordIsAskedForEachRead() async throws {
        let user = try await Workstation("password")
        let right = "open sesame"
        #expect(try await user.run("secret", "get", "pin", answering: right) == "4 promptNotAllowed, prompts: 0")
        #expect(try await user.run("secret", "get", "pin", "--prompt", answering: "absent") == "4 noAgent, prompts: 0")
        #expect(try await user.run("secret", "get", "pin", "--prompt", answering: right) == "0 4711, prompts: 1")
        #expect(
            try await user.run("secret", "get", "pin", "--prompt", answering: "no") == "4 notAuthenticated, prompts: 1")
        #expect(try await user.run("secret", "get", "other", "--prompt", answering: right) == "3 missing, prompts: 0")
        for (answer, outcome) in [("no", "4 notAuthenticated"), (right, "0 done")] {
            let found = try await user.run(
                "export", "backup", "--include-device-only", "--prompt", "--passphrase-file", "export.txt",
                answering: answer)
            #expect(found == "\(outcome), prompts: 1")
            #expect(FileManager.default.fileExists(atPath: "\(user.sandbox.home.path)/backup") == (answer == right))
        }
    }

    @Test func aFingerprintWillDo() async throws {
        let user = try await Workstation("fingerprint")
        #expect(try await user.run("secret", "get", "pin", "--prompt", answering: "finger-own") == "0 4711, prompts: 1")
        #expect(
            try await user.run("secret", "get", "pin", "--prompt", answering: "other").hasPrefix("4 notAuthenticated"))
    }

    @Test func withoutThePolicyOrPolkitItIsUnavailableForThatReason() async throws {
        let user = try await Workstation("password", hasPolicy: false)
        #expect(
            try await user.run("secret", "get", "pin", "--prompt", answering: "open sesame") == "4 noPolicy, prompts: 0"
        )
        let outside = try await user.sandbox.keyberth("secret", "get", "pin", "--prompt")
        #expect(outside.status == 5 && outside.errors.contains("polkitd"))
    }
}
