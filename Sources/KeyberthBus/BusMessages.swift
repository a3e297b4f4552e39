#if SecretService
public import KeyberthPluginKit

/// A method call, apart from the party it goes to.
public struct BusCall: Sendable {
    let path: String
    let interface: String
    let member: String
    let arguments: [BusValue]
    /// The descriptors to send a copy of.
    public var files: [Int32] = []

    public init(_ path: String, _ interface: String, _ member: String, _ arguments: BusValue...) {
        self.init(path, interface, member, arguments: arguments)
    }

    public init(_ path: String, _ interface: String, _ member: String, arguments: [BusValue]) {
        self.path = path
        self.interface = interface
        self.member = member
        self.arguments = arguments
    }

    public static func property(_ name: String, of path: String, _ interface: String) -> BusCall {
        BusCall(path, "org.freedesktop.DBus.Properties", "Get", .string(interface), .string(name))
    }

    public static func properties(of path: String, _ interface: String) -> BusCall {
        BusCall(path, "org.freedesktop.DBus.Properties", "GetAll", .string(interface))
    }
}

/// What a method returned.
public struct BusReply: Sendable {
    /// A structure of the results.
    public let body: BusValue
    /// The file descriptors that came with them.
    public let files: [OpenFile]
}

/// A signal. Any party can send one straight to a connection, so check `sender`.
public struct BusSignal: Sendable {
    public let sender: String
    public let path: String
    public let member: String
    /// A structure of the arguments.
    public let body: BusValue

    /// Whether the bus itself says that `name` has changed hands.
    public func isOwnerChange(of name: String) -> Bool {
        sender == BusConnection.daemon && member == "NameOwnerChanged" && (try? body[0].text()) == name
    }
}

/// What a connection hears unasked.
public enum BusEvent: Sendable {
    case signal(BusSignal)
    case closed
}
#endif
