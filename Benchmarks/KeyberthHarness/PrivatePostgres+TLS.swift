import Glibc
import KeyberthSystem

extension PrivatePostgres {
    /// Restarts the server on a loopback port too, with a certificate for the name `localhost`.
    /// Returns the port, and the file of the authority that signed the certificate.
    package func listenWithTLS() async throws -> (port: Int, authority: String) {
        let authority: String = try await makeCertificate("authority")
        let signing: [String] = [
            "-CA", authority, "-CAkey", "\(home.path)/authority.key", "-addext", "subjectAltName=DNS:localhost",
            "-addext", "basicConstraints=CA:FALSE",
        ]
        let certificate: String = try await makeCertificate("localhost", options: signing)
        // The server names its Unix socket after the port, and this keeps the usual name leading there.
        let port: Int = try SilentListener().port
        try await stop(.fast)
        try systemCall("link the server's socket") { symlink(".s.PGSQL.\(port)", "\(home.path)/run/.s.PGSQL.5432") }
        extraSettings.withLock {
            $0 = [
                "listen_addresses=127.0.0.1", "port=\(port)", "ssl=on", "ssl_cert_file=\(certificate)",
                "ssl_key_file=\(home.path)/localhost.key",
            ]
        }
        try await restart()
        return (port, authority)
    }

    /// Makes a key and a certificate, which is an authority's unless `options` say otherwise. Returns its path.
    package func makeCertificate(_ name: String, options: [String] = []) async throws -> String {
        let path: String = "\(home.path)/\(name)"
        let request: [String] = [
            "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2",
            "-subj", "/CN=\(name)", "-keyout", "\(path).key", "-out", "\(path).crt",
        ]
        let outcome: ChildProcess.Outcome = try await ChildProcess.run(
            asServerUser + request + options, environment: home.environment)
        guard outcome.status == 0 else { throw SystemError(.misconfigured, "openssl failed: \(outcome.errors)") }
        return "\(path).crt"
    }
}
