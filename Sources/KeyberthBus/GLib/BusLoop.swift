#if SecretService
import Keyberth
public import KeyberthPluginKit

/// One reference to a GLib object whose methods are safe on any thread.
public final class BusObject: @unchecked Sendable {
    public let pointer: CPointer
    public let glib: GLib

    init(owning pointer: CPointer, of glib: GLib) {
        self.pointer = pointer
        self.glib = glib
    }

    deinit { glib.release(pointer) }
}

/// A thread with a GLib main loop of its own, so that the app need not run one and its own is not disturbed.
public final class BusLoop: @unchecked Sendable {
    /// Calls a GLib function that ends in a cancellable, a callback and the callback's data.
    public typealias Start = @Sendable (CPointer, GLib.Done, CPointer) -> Void

    private final class Box<Content> {
        let content: Content

        init(_ content: Content) { self.content = content }
    }

    private typealias Making = Box<(glib: GLib, promise: Promise<BusObject>)>

    /// `GError`
    private struct Failure {
        let domain: UInt32
        let code: Int32
        let message: CString
    }

    let glib: GLib
    private let context: CPointer

    init(_ glib: GLib) {
        self.glib = glib
        context = glib.newContext()
        let run: @convention(c) (CPointer) -> CPointer? = { data in
            let loop: BusLoop = Unmanaged.fromOpaque(data).takeRetainedValue()
            loop.glib.useContext(loop.context)
            while true { _ = loop.glib.iterate(loop.context, 1) }
        }
        glib.releaseThread(glib.newThread("keyberth.bus", run, Unmanaged.passRetained(self).toOpaque()))
    }

    /// Runs `work`, which must not block, on the loop's thread.
    func schedule(_ work: @escaping @Sendable () -> Void) {
        let run: @convention(c) (CPointer) -> Int32 = { data in
            Unmanaged<Box<@Sendable () -> Void>>.fromOpaque(data).takeRetainedValue().content()
            return 0
        }
        let source: CPointer = glib.newIdleSource()
        glib.setCallback(source, run, Unmanaged.passRetained(Box(work)).toOpaque(), nil)
        _ = glib.attachSource(source, context)
        glib.releaseSource(source)
    }

    /// Makes a `GAsyncInitable` object. `subject` completes "Timed out waiting for …".
    public func make(until deadline: Deadline, waitingFor subject: String, _ start: @escaping Start)
        async throws -> BusObject
    {
        let promise: Promise<BusObject> = Promise()
        let cancellable: BusObject = BusObject(owning: glib.newCancellable(), of: glib)
        schedule { [glib] in
            let making: Making = Box((glib, promise))
            start(cancellable.pointer, { BusLoop.finish($0, $1, $2) }, Unmanaged.passRetained(making).toOpaque())
        }
        do {
            return try await promise.value(until: deadline, waitingFor: subject)
        } catch {
            schedule { [glib] in glib.cancel(cancellable.pointer) }
            throw error
        }
    }

    private static func finish(_ source: CPointer?, _ result: CPointer?, _ data: CPointer?) {
        guard let data else { return }
        let (glib, promise): (GLib, Promise<BusObject>) = Unmanaged<Making>.fromOpaque(data).takeRetainedValue().content
        var error: CPointer?
        if let object = glib.finishMaking(source, result, &error) {
            promise.settle(.success(BusObject(owning: object, of: glib)))
        } else {
            let cause: String = error.map { String(cString: $0.load(as: Failure.self).message) } ?? "no cause was given"
            promise.settle(.failure(BusError(name: "", description: cause)))
            if let error { glib.freeError(error) }
        }
    }
}
#endif
