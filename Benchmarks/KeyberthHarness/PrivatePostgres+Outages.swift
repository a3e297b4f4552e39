import Glibc

/// What an operator does to a running server. None of it is for the shared one.
extension PrivatePostgres {
    /// `pg_ctl`'s modes.
    package enum Shutdown: CaseIterable, Sendable {
        /// Ends every connection, and writes everything out.
        case fast
        /// Ends at once. The next start recovers from the log, and commits that waited for no disk may be lost.
        case immediate
    }

    /// Waits until the server has ended. ``restart()`` starts it again.
    package func stop(_ mode: Shutdown) async throws {
        guard let running = server.withLock({ $0.take() }) else { return }
        running.signal(mode == .fast ? SIGINT : SIGQUIT)
        try await running.wait()
    }

    package func restart(_ mode: Shutdown) async throws {
        try await stop(mode)
        try await restart()
    }

    /// Ends every client's connection, in every database, and waits until they are gone.
    package func terminateConnections() async throws {
        try await query(
            """
            SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
            WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
            """, at: url)
    }
}
