#if SecretService
/// A failure on the bus. Users of this module turn it into a `StoreError` that names a remedy.
public struct BusError: Error, Sendable, CustomStringConvertible {
    /// The last part of the D-Bus error's name, such as `IsLocked`. It is empty for a local failure.
    public let name: String
    public let description: String

    public init(name: String, description: String) {
        self.name = name
        self.description = description
    }

    public static let disconnected: BusError = BusError(name: "Disconnected", description: "the bus has gone")
    public static let malformed: BusError = BusError(name: "", description: "its reply has an unexpected form")

    /// Whether the bus or the other party has gone, so that only a new connection can help.
    public var isPeerGone: Bool { ["Disconnected", "ServiceUnknown", "NameHasNoOwner", "NoReply"].contains(name) }
}
#endif
