#if Postgres
import Keyberth

extension StoreError {
    /// The public error for a statement that the server refused. `message` must be scrubbed.
    init(sqlState state: String, message: String) {
        let cause: String = "PostgreSQL answered: \(message)."
        switch state {
        case "08P01" where message.contains("statement pooling"):
            self.init(.configuration, "\(cause) Set PgBouncer's pool_mode to transaction or session.")
        case _ where state.isEmpty || state.hasPrefix("08") || state.hasPrefix("57P"), "25P03", "25006":
            self.init(.unreachable, "The connection to PostgreSQL was lost (\(message)). Check that the server runs.")
        case "57014", "55P03", "40P01", "40001":
            self.init(.timedOut, "\(cause) Try again.")
        case "26000", "42P05":
            self.init(
                .configuration,
                "\(cause) A pooler shares the server's session with other clients. "
                    + "Set the option poolMode to transaction.")
        case "42501" where message.contains("row-level security"):
            self.init(
                .configuration,
                "\(cause) A hidden row would read as a sign-out, so turn that off for Keyberth's tables, "
                    + "or give the role BYPASSRLS.")
        case "42501", "3F000":
            self.init(.configuration, "\(cause) Give the role a schema in which it may create and use tables.")
        case "42P01", "42703", "42804", "42883", "XX001", "XX002":
            self.init(.damaged, "\(cause) Keyberth's tables are damaged: restore them from a backup.")
        default:
            self.init(.system, "\(cause) See the server's log.")
        }
    }
}
#endif
