import KeyberthHarness
import KeyberthSystem
import Testing

@Suite struct PrivateServerTests {
    @Test func itKeepsItsDataAcrossAKillAndLeavesNothingBehind() async throws {
        var server: PrivatePostgres? = try await PrivatePostgres()
        let url = try #require(try await server?.makeDatabase())
        let folder = try #require(try await server?.query("SHOW data_directory", at: url))
        try await server?.query("CREATE TABLE t AS SELECT 7", at: url)
        server?.kill()
        await #expect(throws: SystemError.self) { try await server?.query("SELECT 1", at: url) }
        try await server?.restart()
        #expect(try await server?.query("TABLE t; SHOW fsync", at: url) == "7\non")
        server = nil
        #expect(try FileStatus.of(Folder.parent(of: folder)) == nil)
    }

    @Test func whatAKilledClientHadSentIsDoneOnceItHasLeft() async throws {
        let server = try await PrivatePostgres.shared()
        let url = try await server.makeDatabase()
        let late = "CREATE TABLE t AS SELECT 7 FROM pg_sleep(2)"
        let client = try ChildProcess(["psql", "-X", "-d", url, "-c", late], environment: server.home.environment)
        let arrivals = "SELECT count(*) FROM pg_stat_activity WHERE query = '\(late)'"
        try await waitUntil("the statement to arrive") {
            try await server.query(arrivals, at: url) == "1" || !client.isRunning
        }
        client.kill()
        try await server.waitForClientsToLeave(url)
        #expect(try await server.query("TABLE t", at: url) == "7")
    }
}
