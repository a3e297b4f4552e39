#if Postgres
public import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The backend `postgres`: the vault's sealed records in a PostgreSQL database that replicas share.
    ///
    /// It takes `url`, a key that every replica has, and the options `poolSize`, `poolMode` and `schema`.
    public static let postgres: StorePlugin = StorePlugin(
        name: "postgres", isShared: true, storage: PostgresStorage.init)
}
#endif
