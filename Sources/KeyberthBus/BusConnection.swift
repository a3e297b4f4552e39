#if SecretService
import Keyberth
public import KeyberthPluginKit

/// A private connection to a bus. No call blocks a thread, and the process outlives the bus.
public final class BusConnection: Sendable {
    /// A call that has been sent. Send several before waiting for any, and they share one round trip.
    public final class Pending: Sendable {
        private let promise: Promise<BusReply> = Promise()
        private let inbox: BusInbox
        private let serial: UInt32

        fileprivate init(_ message: CPointer, on connection: BusConnection) {
            inbox = connection.inbox
            serial = inbox.send(message, on: connection.object.pointer, answering: promise)
        }

        deinit { inbox.forget(serial) }

        /// Waits for the reply, once. `subject` completes "Timed out waiting for …".
        public func reply(until deadline: Deadline, from subject: String) async throws -> BusReply {
            defer { withExtendedLifetime(self) {} }
            return try await promise.value(until: deadline, waitingFor: subject)
        }
    }

    public static let daemon: String = "org.freedesktop.DBus"

    /// The `GDBusConnection`.
    public let object: BusObject
    private let loop: BusLoop
    private let inbox: BusInbox
    private let subject: String

    /// Connects. `hear` is called on a thread that all connections share, so it must be quick.
    public init(
        to address: BusAddress, until deadline: Deadline, hear: @escaping @Sendable (BusEvent) -> Void = { _ in }
    )
        async throws
    {
        subject = "the \(address.name)"
        loop = try BusLoop.shared()
        let glib: GLib = loop.glib
        inbox = BusInbox(glib, hear: hear)
        object = try await loop.make(until: deadline, waitingFor: subject) { cancellable, done, data in
            glib.bus.connect(address.text, GDBus.asClientOfBus, nil, cancellable, done, data)
        }
        inbox.attach(to: object.pointer)
    }

    deinit {
        loop.schedule { [object] in object.glib.bus.close(object.pointer, nil, nil, nil) }
    }

    var isClosed: Bool { inbox.isClosed }
    /// The name that the bus has given this connection.
    public var uniqueName: String { loop.glib.bus.uniqueName(object.pointer).map { String(cString: $0) } ?? "" }

    /// Sends a call without waiting. A cancelled task sends nothing.
    public func send(_ call: BusCall, to destination: String) throws -> Pending {
        try Task.checkCancellation()
        let glib: GLib = loop.glib
        guard glib.bus.isName(destination) != 0, glib.variant.isObjectPath(call.path) != 0,
            let message = glib.bus.newCall(destination, call.path, call.interface, call.member)
        else { throw BusError.malformed }
        defer { glib.release(message) }
        if !call.arguments.isEmpty {
            glib.variant.lend(.structure(call.arguments)) { glib.bus.setBody(message, $0) }
        }
        if !call.files.isEmpty {
            let list: CPointer = glib.bus.newFileList()
            defer { glib.release(list) }
            guard call.files.allSatisfy({ glib.bus.addFile(list, $0, nil) >= 0 }) else {
                throw BusError(name: "", description: "the process has too many open files")
            }
            glib.bus.setFileList(message, list)
        }
        return Pending(message, on: self)
    }

    /// Calls a method, and returns the structure of its results.
    @discardableResult
    public func call(_ call: BusCall, to destination: String, until deadline: Deadline) async throws -> BusValue {
        let party: String = destination == Self.daemon ? subject : "\(destination) on \(subject)"
        return try await send(call, to: destination).reply(until: deadline, from: party).body
    }

    /// The unique name of whoever owns `name`, or nil. With `starting`, the bus starts a service that it knows.
    public func owner(of name: String, starting: Bool = false, until deadline: Deadline) async throws -> String? {
        do {
            let question: BusCall = BusCall("/org/freedesktop/DBus", Self.daemon, "GetNameOwner", .string(name))
            return try await call(question, to: Self.daemon, until: deadline)[0].text()
        } catch let error as BusError where error.name == "NameHasNoOwner" {
            let start: BusCall = BusCall(
                "/org/freedesktop/DBus", Self.daemon, "StartServiceByName", .string(name), .uint32(0))
            guard starting else { return nil }
            do { try await call(start, to: Self.daemon, until: deadline) } catch is BusError { return nil }
            return try await owner(of: name, until: deadline)
        }
    }

    /// Asks for the signals of whoever owns `name`, and for word when it changes hands.
    public func follow(_ name: String, until deadline: Deadline) async throws {
        let rules: [String] = [
            "type='signal',sender='\(name)'",
            "type='signal',sender='\(Self.daemon)',member='NameOwnerChanged',arg0='\(name)'",
        ]
        for rule in rules {
            let match: BusCall = BusCall("/org/freedesktop/DBus", Self.daemon, "AddMatch", .string(rule))
            try await call(match, to: Self.daemon, until: deadline)
        }
    }
}
#endif
