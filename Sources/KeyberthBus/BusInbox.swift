#if SecretService
import Keyberth
import KeyberthPluginKit
import Synchronization

/// Takes a connection's messages on GDBus's own thread, in the order they came. So a signal that was sent before a
/// reply has been heard by the time the reply's caller goes on.
final class BusInbox: Sendable {
    private struct State {
        var waiting: [UInt32: Promise<BusReply>] = [:]
        var isClosed: Bool = false
    }

    private let state: Mutex<State> = Mutex(State())
    private let glib: GLib
    private let hear: @Sendable (BusEvent) -> Void

    init(_ glib: GLib, hear: @escaping @Sendable (BusEvent) -> Void) {
        self.glib = glib
        self.hear = hear
    }

    var isClosed: Bool { state.withLock { $0.isClosed } }

    func attach(to connection: CPointer) {
        _ = glib.bus.addFilter(
            connection,
            { _, message, isIncoming, data in
                isIncoming != 0 && BusInbox.reference(data).takeUnretainedValue().take(message) ? nil : message
            },
            Unmanaged.passRetained(self).toOpaque(), { BusInbox.reference($0).release() })
        _ = glib.connectSignal(
            connection, "closed", { _, _, _, data in BusInbox.reference(data).takeUnretainedValue().close() },
            Unmanaged.passRetained(self).toOpaque(), { data, _ in BusInbox.reference(data).release() }, 0)
        if glib.bus.isClosed(connection) != 0 { close() }
    }

    /// Queues a call, without blocking, and returns its serial number.
    func send(_ message: CPointer, on connection: CPointer, answering promise: Promise<BusReply>) -> UInt32 {
        var serial: UInt32 = 0
        // The lock keeps the reply from arriving before its number is noted.
        let isSent: Bool = state.withLock { state in
            guard !state.isClosed, glib.bus.send(connection, message, 0, &serial, nil) != 0 else { return false }
            state.waiting[serial] = promise
            return true
        }
        if !isSent { promise.settle(.failure(BusError.disconnected)) }
        return serial
    }

    @discardableResult
    func forget(_ serial: UInt32) -> Promise<BusReply>? { state.withLock { $0.waiting.removeValue(forKey: serial) } }

    private static func reference(_ data: CPointer) -> Unmanaged<BusInbox> { .fromOpaque(data) }

    private func close() {
        let waiting: [Promise<BusReply>] = state.withLock { state in
            state.isClosed = true
            defer { state.waiting = [:] }
            return Array(state.waiting.values)
        }
        hear(.closed)
        for promise in waiting { promise.settle(.failure(BusError.disconnected)) }
    }

    /// Returns true, and frees the message, if it is the reply to one of our calls.
    private func take(_ message: CPointer) -> Bool {
        func text(_ field: CString?) -> String { field.map { String(cString: $0) } ?? "" }
        func body() -> BusValue { glib.bus.body(message).map(glib.variant.value(of:)) ?? .structure([]) }

        let type: GDBus.MessageType? = GDBus.MessageType(rawValue: glib.bus.type(message))
        if type == .signal {
            let signal: BusSignal = BusSignal(
                sender: text(glib.bus.sender(message)), path: text(glib.bus.path(message)),
                member: text(glib.bus.member(message)), body: body())
            hear(.signal(signal))
        }
        guard type == .reply || type == .error,
            let promise = forget(glib.bus.replySerial(message))
        else { return false }
        if type == .error {
            let name: String = text(glib.bus.errorName(message))
            let cause: String = PlainText.quoted((try? body()[0].text()) ?? name)
            promise.settle(.failure(BusError(name: String(name.split(separator: ".").last ?? ""), description: cause)))
        } else {
            promise.settle(.success(BusReply(body: body(), files: takeFiles(of: message))))
        }
        glib.release(message)
        return true
    }

    private func takeFiles(of message: CPointer) -> [OpenFile] {
        guard let list = glib.bus.fileList(message) else { return [] }
        var count: Int32 = 0
        let descriptors: UnsafeMutablePointer<Int32>? = glib.bus.takeFiles(list, &count)
        defer { glib.free(descriptors) }
        return UnsafeBufferPointer(start: descriptors, count: Int(count)).map {
            OpenFile(owning: $0, path: "a descriptor from the bus")
        }
    }
}
#endif
