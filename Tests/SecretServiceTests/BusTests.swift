#if SecretService
import KeyberthHarness
import KeyberthSystem
import Testing

@testable import KeyberthBus

struct BusTests {
    @Test func addressesThatWouldStartAProgramAreIgnored() {
        let variable = "DBUS_SESSION_BUS_ADDRESS"
        #expect(BusAddress.session(in: [variable: "autolaunch:"]) == nil)
        #expect(BusAddress.session(in: [variable: "unixexec:path=/bin/false"]) == nil)
        #expect(BusAddress.session(in: [variable: "autolaunch:;unix:path=/x"])?.text == "unix:path=/x")
        for list in ["unix:path=/x\u{600};unixexec:path=/bin/false", "unix:path=/x\u{600};\u{301}"] {
            #expect(BusAddress.session(in: [variable: list])?.text == "unix:path=/x\u{600}")
        }
        #expect(BusAddress(socket: "/a b;c", name: "bus").text == "unix:path=/a%20b%3bc")
    }

    @Test func theRuntimeFolderIsUsedOnlyIfItHoldsABus() async throws {
        let home = try TemporaryHome()
        #expect(BusAddress.session(in: home.environment) == nil)
        let bus = try await PrivateBus(home: home, name: "bus")
        #expect(BusAddress.session(in: home.environment)?.text == bus.address.text)
    }

    @Test func aConnectionOutlivesItsBus() async throws {
        let bus = try await PrivateBus(home: TemporaryHome())
        let connection = try await bus.connect()
        #expect(try await connection.owner(of: "org.example.Nobody", until: Deadline(after: .seconds(60))) == nil)
        bus.stop()
        await #expect(throws: BusError.self) {
            try await connection.owner(of: "org.example.Nobody", until: Deadline(after: .seconds(60)))
        }
        try await waitUntil("the connection to close") { connection.isClosed }
    }

    @Test func thePrivateKeyringLocksUnlocksAndRestarts() async throws {
        let keyring = try await PrivateKeyring(home: TemporaryHome())
        func isLocked() async throws -> Bool {
            let call = BusCall.property(
                "Locked", of: "/org/freedesktop/secrets/aliases/default", "org.freedesktop.Secret.Collection")
            return try await keyring.bus.connect()
                .call(call, to: "org.freedesktop.secrets", until: Deadline(after: .seconds(60)))[0].flag()
        }

        #expect(try await !isLocked())
        try await keyring.lock()
        #expect(try await isLocked())
        try await keyring.unlock()
        #expect(try await !isLocked())
        try await keyring.restart(locked: true)
        #expect(try await isLocked())
        try await keyring.restartBus()
        #expect(try await !isLocked())
    }
}
#endif
