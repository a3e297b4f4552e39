import KeyberthSystem

/// A Redis server on a free loopback port, which syncs its log before each reply. It ends when this value is freed.
package final class PrivateRedis: Sendable {
    package let port: Int
    /// Every local user can reach a loopback port.
    package let password: String = (0..<2).map { _ in String(UInt64.random(in: 0 ... .max), radix: 16) }.joined()
    private let home: TemporaryHome
    private let process: ChildProcess

    package init() async throws {
        home = try TemporaryHome()
        port = try SilentListener().port
        let settings: String = """
            bind 127.0.0.1
            port \(port)
            requirepass \(password)
            appendonly yes
            appendfsync always
            save ""

            """
        process = try ChildProcess.daemon(
            ["redis-server", "-", "--dir", home.path], environment: home.environment, input: Array(settings.utf8))
        try await process.waitUntilReady("redis-server") { [process] in
            process.output.contains("Ready to accept connections")
        }
    }

    // It must not write to its folder while that is removed.
    deinit { process.kill() }
}
