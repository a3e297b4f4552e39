import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The backend `redis`: encrypted sessions, items and snapshots that several machines share.
    public static let redis: StorePlugin = StorePlugin(name: "redis", isShared: true) { try RedisStorage($0) }
}
