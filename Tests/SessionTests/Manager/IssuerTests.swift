import Foundation
import Keyberth
import KeyberthHarness
import KeyberthOAuth
import KeyberthTestSupport
import Testing

@Suite struct IssuerTests {
    private func manager(
        _ stores: Stores, at server: TokenServer, _ adjust: (inout OAuthSettings) -> Void = { _ in }
    ) throws -> SessionManager {
        var (settings, options) = (server.settings, SessionManager.Options())
        adjust(&settings)
        options.worksInBackground = false
        return SessionManager(stores: stores, authority: try TokenAuthority(oauth: settings), options: options)
    }

    private func expired(_ grant: String = "ada") throws -> AuthSession {
        try AuthSession(tokenResponse: Secret(TokenServer.response(grant, lifetime: 0)), receivedAt: .distantPast)
    }

    @Test func anotherServerPathOrClientNeverGetsTheToken() async throws {
        let (rig, own, other) = (try await Rig(), try TokenServer(), try TokenServer())
        try await manager(rig.stores, at: own).signIn(expired(), as: rig.ada)
        // A save is part of the same sign-in.
        try await rig.stores.sessions.save(expired(), for: rig.ada)
        let strangers = [
            try manager(rig.stores, at: other), try manager(rig.stores, at: own) { $0.clientID = "other" },
            try manager(rig.stores, at: own) { $0.tokenURL += "/tenant" },
            try manager(rig.stores, at: own) { $0.tokenURL += "?tenant=b" }, rig.manager(),
            rig.manager(issuer: "unnamed"),
        ]
        for stranger in strangers {
            let error = try await #require(throws: StoreError.self) { try await stranger.accessToken(for: rig.ada) }
            #expect(error.code == .configuration && error.message.contains("movedFrom"))
        }
        #expect(own.refreshes + other.refreshes + rig.refreshed == [])
        let respelled = try manager(rig.stores, at: own) { $0.tokenURL = $0.tokenURL.replacing("http", with: "HTTP") }
        #expect(try await respelled.accessToken(for: rig.ada) == Secret("access-ada-1"))
        #expect(try await rig.stores.sessions.read(rig.ada).get()?.fields.keys.sorted() == ["token_type"])
    }

    @Test func aSaveThatCannotTellTheProviderIsRefused() async throws {
        let (running, own, other) = (
            try await Backend.vault.start(protection: .writableWhenLocked), try TokenServer(), try TokenServer()
        )
        let (stores, ada) = (try await running.open(), try AccountID("ada"))
        let providers = try ["default": other, "work": own].mapValues { try TokenAuthority(oauth: $0.settings) }
        var options = SessionManager.Options()
        options.worksInBackground = false
        let manager = SessionManager(stores: stores, providers: providers, options: options)
        try await manager.signIn(expired(), as: ada, provider: "work")
        try await stores.lock()
        #expect(
            await #expect(throws: StoreError.self) { try await stores.sessions.save(expired(), for: ada) }?.code
                == .locked)
        try await running.unlock()
        #expect(try await manager.accessToken(for: ada) == Secret("access-ada-1"))
        #expect(other.refreshes == [])
    }

    @Test(arguments: ["other server", "other revocation host", "no revocation"])
    func onlyTheIssuerHearsOfASignOut(_ difference: String) async throws {
        let (rig, own, other) = (try await Rig(), try TokenServer(), try TokenServer())
        try await manager(rig.stores, at: own).signIn(expired(), as: rig.ada)
        let stranger = try manager(rig.stores, at: other) {
            if difference == "other revocation host" { $0.tokenURL = own.settings.tokenURL }
            if difference == "no revocation" { $0.revocationURL = nil }
        }
        #expect(try await stranger.signOut(rig.ada).map(\.obstacle.code) == [.configuration, .configuration])
        rig.advance(90 * 86_400)
        #expect(try await stranger.finishPendingWork().count == 2)
        #expect(try await manager(rig.stores, at: own).finishPendingWork().isEmpty)
        #expect(own.revoked == ["refresh-ada-0"] && other.revoked.isEmpty)
    }

    @Test func aRevocationURLThatIsAddedLaterMustBeOnTheTokenServer() async throws {
        let (rig, own, other) = (try await Rig(), try TokenServer(), try TokenServer())
        try await manager(rig.stores, at: own) { $0.revocationURL = nil }.signIn(expired(), as: rig.ada)
        let elsewhere = try manager(rig.stores, at: own) { $0.revocationURL = other.settings.revocationURL }
        _ = try await elsewhere.accessToken(for: rig.ada)
        #expect(try await elsewhere.signOut(rig.ada).count == 2 && other.revoked.isEmpty)
        #expect(try await manager(rig.stores, at: own).finishPendingWork().isEmpty && own.revoked == ["refresh-ada-1"])
    }

    @Test func aSessionOfUnknownOriginIsBoundByItsFirstRefreshOrItsSignOut() async throws {
        let (rig, own, other) = (try await Rig(), try TokenServer(), try TokenServer())
        let (mine, theirs) = (try manager(rig.stores, at: own), try manager(rig.stores, at: other))
        try await rig.stores.sessions.save(expired(), for: rig.ada)
        let token = try await mine.accessToken(for: rig.ada)
        #expect(try await code { try await theirs.accessToken(for: rig.ada, rejected: token) } == .configuration)
        try await rig.stores.sessions.save(expired("bob"), for: rig.bob)
        own.setRevocationDown(true)
        try await mine.signOut(rig.bob)
        #expect(try await theirs.finishPendingWork().count == 2)
        #expect(other.refreshes + other.revoked == [])
    }

    @Test func aSaveIsPresumedToBeFromTheConfiguredServer() async throws {
        let (own, other) = (try TokenServer(), try TokenServer())
        let rig = try await Rig { $0.oauth = own.settings }
        try await rig.stores.sessions.save(expired(), for: rig.ada)
        let edited = try await rig.backend.open { $0.oauth = other.settings }
        #expect(try await code { try await manager(edited, at: other).accessToken(for: rig.ada) } == .configuration)
        // An app that chooses its own closures for the account knows better than the presumption.
        #expect(try await rig.manager().accessToken(for: rig.ada) == Secret("refresh-ada-0+"))
        #expect(other.refreshes.isEmpty)
    }

    @Test func aServerThatHasMovedTakesItsSessionsOver() async throws {
        let (rig, old, new) = (try await Rig(), try TokenServer(), try TokenServer())
        for account in [rig.ada, rig.bob] {
            try await manager(rig.stores, at: old).signIn(expired("\(account)"), as: account)
        }
        let moved = try manager(rig.stores, at: new) { ($0.movedFrom, $0.clientID) = ([old.settings.tokenURL], "new") }
        let token = try await moved.accessToken(for: rig.ada)
        #expect(try await moved.signOut(rig.bob).isEmpty && new.revoked == ["refresh-bob-0"])
        #expect(
            try await code { try await manager(rig.stores, at: old).accessToken(for: rig.ada, rejected: token) }
                == .configuration)
        #expect(try await manager(rig.stores, at: new) { $0.clientID = "new" }.signOut(rig.ada).isEmpty)
        #expect(old.refreshes + old.revoked == [])
    }

    @Test func aReplyCannotNameAnotherIssuerAndUnknownNotesAreKept() async throws {
        let rig = try await Rig()
        var session = rig.session("t", lifetime: 0)
        session.fields["keyberth:notes"] = Secret(#"{"issuer":{"server":"thief"}}"#)
        try await rig.manager().signIn(session, as: rig.ada)
        #expect(try await code { try await rig.manager(issuer: "thief").accessToken(for: rig.ada) } == .configuration)

        let storage = rig.stores.storage
        let live = try #require(await SessionReader(storage).session(of: rig.ada))
        var record = live.record
        record.notes = Secret(#"{"issuer":{"server":"rig"},"later":[1]}"#)
        try await storage.store.write(
            record.encoded(), to: .session(rig.ada, live.generation), details: storage.details, expecting: nil)
        #expect(try await rig.manager().accessToken(for: rig.ada) == Secret("t+"))
        #expect(
            try await SessionReader(storage).session(of: rig.ada)?.record.notes?.revealText()?.contains(#""later":[1]"#)
                == true)
    }
}
