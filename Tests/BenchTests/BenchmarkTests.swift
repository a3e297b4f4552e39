import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct BenchmarkTests {
    let sandbox: Sandbox
    let scratch: String

    init() throws {
        sandbox = try Sandbox()
        scratch = "\(sandbox.home.path)/scratch"
        try Folder.make(scratch)
    }

    func run(_ arguments: String..., environment: [String: String] = [:]) async throws -> ChildProcess.Outcome {
        try await ChildProcess.run(
            [Products.benchmark] + arguments, environment: sandbox.environment.merging(environment) { $1 },
            timeout: .seconds(900))
    }

    func results(in name: String) throws -> JSON {
        try JSON(
            parsing: Array(try Data(contentsOf: URL(fileURLWithPath: "\(sandbox.home.path)/\(name)"))), of: "results")
    }

    @Test func aQuickRunMeasuresEveryBackendInEveryStateAndTouchesNothingElse() async throws {
        let home = sandbox.home.path
        let outcome = try await run("--quick", "--json", "\(home)/out.json", "--html", "\(home)/out.html")
        try #require(outcome.status == 0, "\(outcome.errors)")
        let report = try results(in: "out.json")
        #expect(report["skipped"] == .array([]))
        let rows = try #require(report["results"]?.elements)
        let states = [
            "beforeFirstUnlock": LockState.beforeFirstUnlock, "unlocked": .unlocked, "locked": .locked,
            "unlockedAgain": .unlocked,
        ]
        for backend in ["vault", "secret-service", "postgres", "preferences"] {
            for (name, state) in states {
                let reads = rows.filter {
                    $0["backend"]?.string == backend && $0["state"]?.string == name && $0["operation"]?.string == "read"
                }
                #expect(!reads.isEmpty, "\(backend), \(name)")
                for row in reads {
                    let protection = try Protection(named: row["protection"]?.string ?? "")
                    let isReadable =
                        backend == "secret-service" ? state == .unlocked : protection.allowsReading(in: state)
                    #expect(row["outcome"]?.string == (isReadable ? "ok" : "temporarilyUnavailable"), "\(row.text)")
                }
            }
        }
        #expect(
            Set(rows.compactMap { $0["operation"]?.string }) == [
                "read", "write", "remove", "lock", "unlock", "firstRead",
            ])
        for row in rows {
            let figures = ["p50_ns", "p90_ns", "p99_ns", "max_ns"].map { row[$0]?.integer ?? 0 }
            #expect(figures[0] > 0 && figures == figures.sorted(), "\(row.text)")
        }
        let ratios = try #require(report["ratios"]?.elements)
        let peers = try #require(report["peers"]?.elements)
        let counted = ["vault", "postgres"].flatMap { backend in Bench.managerCalls.map { "\(backend).manager.\($0)" } }
        let others = [
            "cli.token", "postgres.read", "preferences.read", "preferences.write", "secret-service.read",
            "secret-service.write", "secret-service.manager.signIn", "secret-service.manager.signOut",
            "vault.read.repeat", "vault.read.sqlcipher", "vault.unlock", "vault.write", "vault.browser.read",
            "postgres.browser.read",
        ]
        #expect(ratios.compactMap { $0["name"]?.string }.sorted() == (counted + others).sorted())
        #expect(
            peers.compactMap { $0["name"]?.string } == [
                "vault.redis.get", "vault.redis.browser", "vault.redis.set", "vault.tpm.unlock", "vault.tpm.read",
                "postgres.redis.get",
                "postgres.redis.browser", "postgres.redis.set",
            ])
        #expect(ratios.allSatisfy { $0["target"]?.double != nil })
        #expect(outcome.output.contains("A fleet. Use postgres"))
        let page = try String(contentsOfFile: "\(home)/out.html", encoding: .utf8)
        for row in ratios + peers {
            let name = row["name"]?.string ?? ""
            #expect(["ours_ns", "baseline_ns", "samples"].allSatisfy { row[$0]?.integer ?? 0 > 0 }, "\(row.text)")
            #expect(outcome.output.contains(name) && page.contains(name), "\(name)")
            guard counted.contains(name) else { continue }
            let writes = !name.hasSuffix("accessToken")
            #expect(row["baselineCommits"]?.integer == (writes ? 1 : 0), "\(row.text)")
            #expect(row["commits"]?.double.map { $0 > 0 } == writes, "\(row.text)")
        }
        #expect(page.contains("<svg") && !page.contains("src=") && !page.contains("href="))
        #expect(try sandbox.files().keys.sorted() == ["\(home)/out.html", "\(home)/out.json"])
    }

    @Test func aBackendThatCannotRunIsReportedWithTheReason() async throws {
        let file = try sandbox.write(#"{"sessions": {"backend": "Secret-Service"}}"#, to: "keyberth.json")
        let outcome = try await run(
            "--quick", "--config", file, "--json", "\(sandbox.home.path)/out.json",
            environment: ["PATH": "/nowhere", "TMPDIR": scratch])
        try #require(outcome.status == 0, "\(outcome.errors)")
        let report = try results(in: "out.json")
        #expect(report["skipped"]?.elements?.map { $0["backend"]?.string } == ["secret-service"])
        #expect(report["skipped"]?.elements?.first?["reason"]?.string?.contains("Cannot start") == true)
        #expect(Set(report["results"]?.elements?.map { $0["backend"]?.string } ?? []) == ["preferences"])
        #expect(try Folder.names(in: scratch).isEmpty)
    }

    @Test func aMissingDaemonIsNamedInPlainText() async throws {
        let file = try sandbox.write(#"{"sessions": {"backend": "secret-service"}}"#, to: "keyberth.json")
        for program in ["sh", "tail"] {
            try #require(symlink("/bin/\(program)", "\(sandbox.home.path)/\(program)") == 0)
        }
        let outcome = try await run(
            "--quick", "--config", file, environment: ["PATH": sandbox.home.path, "TMPDIR": scratch])
        try #require(outcome.status == 0, "\(outcome.errors)")
        let reason = try #require(outcome.output.split(separator: "\n\n").first { $0.hasPrefix("Not measured") })
        #expect(reason.contains("dbus-daemon") && reason.hasSuffix("found"), "\(reason)")
    }

    @Test func anInterruptedRunCleansUp() async throws {
        let environment = sandbox.environment.merging(["TMPDIR": scratch]) { $1 }
        let process = try ChildProcess([Products.benchmark, "--backend", "vault"], environment: environment)
        try await waitUntil("the first measurements") { process.errors.contains("unlocked") }
        process.signal(SIGINT)
        #expect(try await process.wait().errors.contains("Interrupted"))
        #expect(try Folder.names(in: scratch).isEmpty)
    }

    @Test func badUsageNamesTheCauseBeforeAnythingRuns() async throws {
        for (outcome, cause) in [
            (try await run("--backend", "valut"), #"Did you mean "vault"?"#),
            (try await run("--json"), "needs a value"),
            (try await run("--html", "/nowhere/out.html"), "Cannot write"), (try await run("--quik"), "--quick"),
            (try await run("--only", "vault.wirte"), #"Did you mean "vault.write"?"#),
            (try await run("--only", ","), "row names"), (try await run("--accounts", "0"), "whole number"),
            (try await run("--scale-to", "many"), "whole number"),
        ] {
            #expect(
                outcome.status == 2 && outcome.errors.contains(cause) && outcome.output.isEmpty, "\(outcome.errors)")
        }
    }
}
