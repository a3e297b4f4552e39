#if SecretService
package import KeyberthSystem

/// A method call, apart from the party it goes to.
package struct BusCall: Sendable {
    let path: String
    let interface: String
    let member: String
    let arguments: [BusValue]

    package init(_ path: String, _ interface: String, _ member: String, _ arguments: BusValue...) {
        self.init(path, interface, member, arguments: arguments)
    }

    package init(_ path: String, _ interface: String, _ member: String, arguments: [BusValue]) {
        self.path = path
        self.interface = interface
        self.member = member
        self.arguments = arguments
    }

    package static func property(_ name: String, of path: String, _ interface: String) -> BusCall {
        BusCall(path, "org.freedesktop.DBus.Properties", "Get", .string(interface), .string(name))
    }

    package static func properties(of path: String, _ interface: String) -> BusCall {
        BusCall(path, "org.freedesktop.DBus.Properties", "GetAll", .string(interface))
    }
}

/// What a method returned.
package struct BusReply: Sendable {
    /// A structure of the results.
    package let body: BusValue
    /// The file descriptors that came with them.
    package let files: [OpenFile]
}

/// A signal. Any party can send one straight to a connection, so check `sender`.
package struct BusSignal: Sendable {
    package let sender: String
    package let path: String
    package let member: String
    /// A structure of the arguments.
    package let body: BusValue

    /// Whether the bus itself says that `name` has changed hands.
    package func isOwnerChange(of name: String) -> Bool {
        sender == BusConnection.daemon && member == "NameOwnerChanged" && (try? body[0].text()) == name
    }
}

/// What a connection hears unasked.
package enum BusEvent: Sendable {
    case signal(BusSignal)
    case closed
}
#endif
