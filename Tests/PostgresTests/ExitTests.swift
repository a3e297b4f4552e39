import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct ExitTests {
    /// Stands before Kerberos. Once the worker has set `stage` to 1, the next call lasts until it has begun to exit.
    private static let kerberos = """
        #include <stdlib.h>
        #include <unistd.h>
        _Atomic int stage;
        static _Atomic int inside;
        unsigned gss_acquire_cred(void) {
            if (stage == 1) {
                inside = 1;
                stage = 2;
                while (stage != 3) usleep(1000);
                usleep(100000);
                inside = 0;
            }
            return 7 << 16;  // GSS_S_NO_CRED
        }
        __attribute__((destructor)) static void end(void) { if (inside) abort(); }
        """

    @Test func anExitWaitsForAThreadThatIsInsideKerberos() async throws {
        let fleet = try await Fleet(on: PrivatePostgres())
        let port = try await fleet.server.listenWithTLS().port
        let machine = try fleet.machine(url: "\(fleet.url)&host=127.0.0.1&port=\(port)")
        machine.setEnvironment(["LD_PRELOAD": try await machine.buildLibrary(from: Self.kerberos)])
        let outcome = try await machine.startWorker("exit-while-connecting").wait()
        #expect(outcome.status == 0 && outcome.output == "connecting\n", "\(outcome.errors)")
    }

    @Test func anExitHandlerOfTheAppCanStillConnect() async throws {
        let fleet = try await Fleet()
        let machine = try fleet.machine()
        try await machine.keyberth("login", "ada", input: #"{"access_token": "a-1"}"#)
        let outcome = try await machine.startWorker("read-in-exit-handler").wait()
        #expect(outcome.status == 0 && outcome.output == "a-1\n", "\(outcome.errors)")
    }
}
