#if Postgres
extension Query {
    enum Scope {
        case transaction
        case session
        /// The session, but only if the server process has this number. A pooler tells its clients made-up ones.
        case sessionOf(process: Int32)
    }

    /// Overrides whatever the server's defaults would break: durability, plans that use the indexes however small the
    /// tables were when they were made, rows that a policy would hide silently, and the release of a vanished host's
    /// locks. It has no result if the scope does not apply.
    static func settings(for address: ServerAddress, timeout: Duration, in scope: Scope) -> Query {
        let scopeName: String =
            switch scope {
            case .transaction: "transaction"
            case .session: "session"
            case .sessionOf(let process): String(process)
            }
        return Query(
            """
            SELECT set_config(name, value, $1::text = 'transaction') FROM (
                VALUES ('statement_timeout', $2::text), ('idle_in_transaction_session_timeout', $2),
                    ('synchronous_commit',
                        CASE $3::bigint WHEN 1 THEN 'off'
                        ELSE replace(current_setting('synchronous_commit'), 'off', 'on') END),
                    ('search_path', quote_ident(nullif($4::text, ''))), ('row_security', 'off'), ('jit', 'off'),
                    ('plan_cache_mode', 'force_generic_plan'), ('enable_seqscan', 'off'), ('enable_bitmapscan', 'off')
                UNION ALL SELECT * FROM (
                    VALUES ('idle_session_timeout', '0'), ('default_transaction_isolation', 'read committed'),
                        ('tcp_keepalives_idle', CASE $3 WHEN 1 THEN '1' ELSE '10' END),
                        ('tcp_keepalives_interval', CASE $3 WHEN 1 THEN '1' ELSE '5' END),
                        ('tcp_user_timeout', CASE $3 WHEN 1 THEN '2000' ELSE '25000' END), ('tcp_keepalives_count', '3')
                ) AS for_a_session WHERE $1 <> 'transaction'
            ) AS settings (name, value)
            WHERE value IS NOT NULL AND $1 IN ('transaction', 'session', pg_backend_pid()::text)
            """, scopeName, timeout.serverSetting, Int64(address.isForLeases ? 1 : 0), address.schema ?? "")
    }
}

extension Duration {
    /// As the value of a time-out on the server, where zero would mean none.
    var serverSetting: String { String(Int(min(max(self, .seconds(1)), .seconds(1_000_000)) / .milliseconds(1))) }
}
#endif
