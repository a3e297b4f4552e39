import Foundation
import Keyberth
import KeyberthBackup
import KeyberthHarness
import KeyberthServer
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// What release 1.1.0 wrote. Each store has the same items and sessions, and a sealed one a browser session and a code too.
@Suite struct SecondFormatTests {
    private let century = Duration.seconds(100 * 365 * 86_400)
    private let pin = Secret("4711")

    @Test(arguments: ["file", "tpm"]) func aVaultOpensWithItsKeyAndWithItsCode(_ key: String) async throws {
        let fixture = "vault/format-2/\(key)"
        let (own, other) = (try await Machine(key: key), try await Machine(key: "file"))
        for machine in [own, other] { try copy("\(fixture)/vault.sqlite", to: machine.sandbox.dataFolder) }
        if let tpm = own.tpm {
            tpm.stop()
            try copy("\(fixture)/tpm2-00.permall", to: Folder.parent(of: tpm.stateFile))
            try await tpm.restart()
            try await own.open().unlock(UnlockRequest(passphrase: pin))
        } else {
            for name in ["device.key", "vault.key"] { try copy("\(fixture)/\(name)", to: own.sandbox.keyFolder) }
        }
        try await other.open().recover(with: Secret(text("\(fixture)/code.txt")))
        for machine in [own, other] { try await expectSealedContent(in: machine.sandbox, of: fixture) }
    }

    @Test func aDatabaseOpensWithItsCode() async throws {
        let fixture = "postgres/header-2"
        let server = try await PrivatePostgres.shared()
        let url = try await server.makeDatabase()
        _ = try await server.query(text("\(fixture)/dump.sql"), at: url)
        let sandbox = try Sandbox()
        let keyFile = try sandbox.write(String(repeating: "5a", count: 32), to: "shared.key")
        try sandbox.configure(sessions: #"{"backend": "postgres", "url": "\#(url)", "keyFile": "\#(keyFile)"}"#)
        try await expectSealedContent(in: sandbox, of: fixture)
        try sandbox.write(String(repeating: "6b", count: 32), to: keyFile)
        try await sandbox.open().recover(with: Secret(text("\(fixture)/code.txt")))
        try await expectSealedContent(in: sandbox, of: fixture)
    }

    @Test func aKeyringOpens() async throws {
        let running = try await Backend.keyring.start()
        let keyring = try #require(running.keyring)
        keyring.stop()
        try copy("keyring/format-2/login.keyring", to: "\(running.sandbox.home.path)/data/keyrings")
        let data = try await ChildProcess.run(
            ["cp", "-rT", "\(Products.fixtures)/keyring/format-2/data", running.sandbox.dataFolder], environment: [:])
        try #require(data.status == 0, "\(data.errors)")
        try await keyring.restart(locked: false)
        let stores = try await expectContent(in: running.sandbox)
        #expect(try await events(in: stores) == ["signedIn ada", "signedIn bob", "signedOut bob"])
    }

    @Test func aFullExportIsRestored() async throws {
        let machine = try await Machine(key: "file")
        _ = try await machine.open().importBackup(
            from: "\(Products.fixtures)/export/version-2.kbx", passphrase: Secret("open sesame"))
        try await expectContent(in: machine.sandbox)
    }

    @discardableResult
    private func expectContent(in sandbox: Sandbox) async throws -> Stores {
        let present = StorePlugin.presenceCheck(named: "user") { _ in }
        let stores = try await Stores.open(sandbox.configuration(), plugins: [present] + Backend.plugins)
        #expect(await answer { try await stores.secrets.read(item("pin")).get()?.value } == "promptNotAllowed")
        #expect(try await stores.secrets.read(item("pin"), allowingPrompt: true).get()?.value == Secret("1234"))
        let ticket = try await stores.secrets.read(item("ticket")).get()
        #expect(ticket?.value == Secret("t-1") && ticket?.details.expiresAt?.timeIntervalSince1970 == 8_000_000_000)
        #expect(try await stores.sessions.read(AccountID("ada")).get()?.refreshToken == Secret("r-1"))
        #expect(try await stores.sessions.accounts() == [AccountID("ada")])
        return stores
    }

    private func expectSealedContent(in sandbox: Sandbox, of fixture: String) async throws {
        let stores = try await expectContent(in: sandbox)
        let web = BrowserSessions<[String]>(stores, idleTimeout: century, lifetime: century)
        let session = try await web.read(Secret(text("\(fixture)/cookie.txt"))).get()
        #expect(session?.content == ["boots"] && session?.account?.description == "eve")
        #expect(try await web.devices(of: AccountID("eve")).map(\.name) == ["Firefox"])
        #expect(try await events(in: stores) == ["signedIn ada", "signedIn bob", "signedOut bob", "signedIn eve"])
        #expect(try await stores.keySlots().map(\.isRecoveryCode) == [false, true])
    }

    private func events(in stores: Stores) async throws -> [String] {
        try await stores.events.entries(after: .oldest).map { "\($0.event.kind) \($0.event.account)" }
    }

    private func text(_ name: String) throws -> String {
        try String(contentsOfFile: "\(Products.fixtures)/\(name)", encoding: .utf8).trimmingCharacters(in: .newlines)
    }

    private func copy(_ name: String, to folder: String) throws {
        let bytes = try Data(contentsOf: URL(fileURLWithPath: "\(Products.fixtures)/\(name)"))
        try AtomicFile.write(Array(bytes), to: "\(folder)/\(Folder.lastComponent(of: name))", underLock: false)
    }
}
