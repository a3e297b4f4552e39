import Foundation
import Keyberth
import KeyberthHarness
import Testing

/// `--database`, against a private server that stands for the user's.
@Suite struct OwnDatabaseTests {
    static let password = "correct-horse"

    let bench: Bench
    let server: PrivatePostgres
    let database: String

    init() async throws {
        bench = try Bench()
        server = try await PrivatePostgres.shared()
        database = try await server.makeDatabase()
        try await server.query("CREATE TABLE baseline AS SELECT 'mine' AS value", at: database)
    }

    var url: String { "\(database)&password=\(Self.password)" }

    /// Every table and schema that PostgreSQL did not make.
    func contents() async throws -> String {
        try await server.query(
            """
            SELECT nspname, relname FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid
            WHERE nspname !~ '^pg_|^information_schema$' ORDER BY 1, 2
            """, at: database)
    }

    func expectUntouched(after outcome: ChildProcess.Outcome) async throws {
        #expect(try await contents() == "public|baseline")
        #expect(try await server.query("TABLE baseline", at: database) == "mine")
        #expect(!(outcome.output + outcome.errors).contains(Self.password))
    }

    /// Starts a run that would take long, and returns once it is storing accounts.
    func startFilling() async throws -> (process: ChildProcess, schema: String) {
        let process = try bench.start(["--database", url, "--only", "postgres.manager", "--accounts", "1000000"])
        try await waitUntil("the first sign-ins") { process.errors.contains("signing accounts in") }
        return (process, String(try await contents().prefix { $0 != "|" }))
    }

    @Test func itIsMeasuredAndLeftAsItWas() async throws {
        let outcome = try await bench.run(
            "--quick", "--database", url, "--only", "postgres.manager.signIn,postgres.scale", "--accounts", "20",
            "--scale-to", "100")
        #expect(try bench.names("ratios") == ["postgres.manager.signIn"])
        #expect(try bench.rows("memory").count == 1)
        #expect(try !(bench.text(of: "out.json") + bench.text(of: "out.html")).contains(Self.password))
        try await expectUntouched(after: outcome)
    }

    @Test func anInterruptedRunDropsItsSchema() async throws {
        let (process, schema) = try await startFilling()
        #expect(schema.hasPrefix("keyberth_bench_"))
        process.signal(SIGINT)
        let outcome = try await process.wait()
        #expect(outcome.errors.contains("Interrupted"))
        try await expectUntouched(after: outcome)
    }

    @Test func aFailedRunDropsItsSchema() async throws {
        let (process, schema) = try await startFilling()
        try await server.query("ALTER TABLE \(schema).keyberth_rows ADD CHECK (false) NOT VALID", at: database)
        let outcome = try await process.wait()
        #expect(outcome.status != 0)
        try await expectUntouched(after: outcome)
    }

    @Test func noErrorShowsThePassword() async throws {
        let nowhere = "\(bench.sandbox.home.path)/no-server"
        for arguments in [
            ["--database", "postgresql://ada:\(Self.password)@/walks?host=\(nowhere)"],
            ["--database", "postgresql://ada:\(Self.password)%zz@/walks?host=\(nowhere)"],
            ["--database", "\(url)&user=nobody"], ["--database", url, "--backend", "vault"],
            ["postgresql://ada:\(Self.password)@/walks"], ["--databse=\(url)"],
        ] {
            let outcome = try await bench.start(arguments).wait()
            #expect(outcome.status != 0, "\(arguments)")
            try await expectUntouched(after: outcome)
        }
    }
}
