import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct HostTests {
    @Test func overTLSASilentHostIsPassedAndAWrongCertificateIsNamed() async throws {
        let fleet = try await Fleet(on: PrivatePostgres())
        let (port, authority) = try await fleet.server.listenWithTLS()
        let silent = try SilentListener()
        let base =
            "\(fleet.url)&sslmode=verify-full&sslrootcert=\(authority)&port=\(port)&host=localhost&hostaddr=127.0.0.1"
        let stores = try await fleet.replica(url: base)
        try await stores.sessions.save(session("1"), for: ada)
        #expect(try await fleet.connections(where: "pid IN (SELECT pid FROM pg_stat_ssl WHERE ssl)") > 0)

        let both = "\(base)&host=localhost,localhost&hostaddr=127.0.0.1,127.0.0.1&port=\(silent.port),\(port)"
        for more in ["", "&connect_timeout=2", "&sslmode=disable&host=127.0.0.1,127.0.0.1&hostaddr="] {
            let second = try await fleet.replica(url: both + more)
            try await second.sessions.save(session(more), for: ada)
            #expect(try await stores.sessions.read(ada) == .value(session(more)))
        }

        let stranger = try await fleet.server.makeCertificate("stranger")
        for (change, cause) in [
            ("sslrootcert=\(stranger)", "verify failed"), ("host=db.invalid", "does not match"),
            ("sslrootcert=\(stranger).absent", "does not exist"), ("port=1,2,3", "could not match"),
            ("connect_timeout=soon", "connect_timeout"),
        ] {
            let error = await failure { _ = try await fleet.replica(url: "\(base)&\(change)").sessions.read(ada) }
            #expect(error?.code == .configuration && error?.message.contains(cause) == true, "\(change)")
        }
        withExtendedLifetime(silent) {}
    }

    @Test func whenEveryHostIsSilentTheStoreIsUnavailable() async throws {
        let (fleet, silent) = (try await Fleet(), [try SilentListener(), try SilentListener()])
        let url = "host=127.0.0.1,127.0.0.1 port=\(silent[0].port),\(silent[1].port)"
        let stores = try await fleet.replica(url: url, timeout: .milliseconds(200))
        #expect(try await stores.sessions.read(ada) == .temporarilyUnavailable(.timedOut))
        withExtendedLifetime((fleet, silent)) {}
    }
}
