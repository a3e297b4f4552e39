import Keyberth
import KeyberthOAuth
import KeyberthTestSupport
import Testing

@Suite struct ServiceSessionTests {
    @Test func aServiceStaysOneWhenTheFieldsOfTwoRepliesDoNotFitTogether() async throws {
        let (sandbox, server) = (try Sandbox(), try SignInServer())
        let padding = String(repeating: "x", count: 600_000)
        let replies = ["first", "second", "third"].map {
            SignInServer.Reply(200, #"{"access_token": "\#($0)", "expires_in": 3600, "of_\#($0)": "\#(padding)"}"#)
        }
        server.answer("/token", replies[0], replies[1], replies[2])
        let stores = try await sandbox.open()
        let manager = SessionManager(
            stores: stores, authority: try TokenAuthority(oauth: server.settings, clientSecret: Secret("hunter2")))
        try await manager.signInAsService(ada)
        #expect(try await manager.accessToken(for: ada) == Secret("first"))
        #expect(try await manager.accessToken(for: ada, rejected: Secret("first")) == Secret("second"))
        let stored = try #require(try await stores.sessions.read(ada).get())
        #expect(stored.fields.keys.filter { $0.hasPrefix("of_") } == ["of_second"] && stored.grant == .service)
        #expect(try await manager.accessToken(for: ada, rejected: Secret("second")) == Secret("third"))
        #expect(
            server.requests(to: "/token").map { $0.form["grant_type"] } == replies.map { _ in "client_credentials" })
        await manager.shutdown()
    }
}
