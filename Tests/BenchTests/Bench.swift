import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// The benchmark program in a sandbox, and the reports it writes there.
struct Bench {
    static let managerCalls = ["accessToken", "signIn", "refresh", "signOut", "concurrentSignIns", "snapshotSignOut"]

    let sandbox: Sandbox

    init() throws { sandbox = try Sandbox() }

    func start(_ arguments: [String], environment: [String: String] = [:]) throws -> ChildProcess {
        let home = sandbox.home.path
        return try ChildProcess(
            [Products.benchmark, "--json", "\(home)/out.json", "--html", "\(home)/out.html"] + arguments,
            environment: sandbox.environment.merging(environment) { $1 })
    }

    /// Runs it to a good end, and returns what it printed.
    func run(_ arguments: String..., environment: [String: String] = [:]) async throws -> ChildProcess.Outcome {
        let outcome = try await start(arguments, environment: environment).wait(timeout: .seconds(900))
        try #require(outcome.status == 0, "\(outcome.errors)")
        return outcome
    }

    func text(of name: String) throws -> String {
        try String(contentsOfFile: "\(sandbox.home.path)/\(name)", encoding: .utf8)
    }

    func rows(_ member: String) throws -> [JSON] {
        try #require(try JSON(parsing: Array(try text(of: "out.json").utf8), of: "results")[member]?.elements)
    }

    func names(_ member: String) throws -> [String] { try rows(member).compactMap { $0["name"]?.string } }
}
