#if SecretService
import KeyberthPluginKit
import Synchronization

/// A pointer to something that a C library owns.
public typealias CPointer = UnsafeMutableRawPointer
public typealias CString = UnsafePointer<CChar>

/// The functions of GLib that are used. It is loaded at the first connection, so a program that needs no bus runs
/// without it.
public final class GLib: Sendable {
    /// `GAsyncReadyCallback`
    public typealias Done = @convention(c) (CPointer?, CPointer?, CPointer?) -> Void
    typealias ClosedHandler = @convention(c) (CPointer?, Int32, CPointer?, CPointer) -> Void
    typealias ClosureRelease = @convention(c) (CPointer, CPointer?) -> Void

    let bus: GDBus
    let variant: GVariant

    let free: @convention(c) (CPointer?) -> Void
    let release: @convention(c) (CPointer) -> Void
    let connectSignal: @convention(c) (CPointer, CString, ClosedHandler, CPointer, ClosureRelease, UInt32) -> UInt
    let finishMaking: @convention(c) (CPointer?, CPointer?, UnsafeMutablePointer<CPointer?>) -> CPointer?
    let freeError: @convention(c) (CPointer) -> Void
    let newCancellable: @convention(c) () -> CPointer
    let cancel: @convention(c) (CPointer) -> Void

    let newThread: @convention(c) (CString, @convention(c) (CPointer) -> CPointer?, CPointer) -> CPointer
    let releaseThread: @convention(c) (CPointer) -> Void
    let newContext: @convention(c) () -> CPointer
    let useContext: @convention(c) (CPointer) -> Void
    let iterate: @convention(c) (CPointer, Int32) -> Int32
    let newIdleSource: @convention(c) () -> CPointer
    let setCallback: @convention(c) (CPointer, @convention(c) (CPointer) -> Int32, CPointer, CPointer?) -> Void
    let attachSource: @convention(c) (CPointer, CPointer) -> UInt32
    let releaseSource: @convention(c) (CPointer) -> Void

    fileprivate init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libgio-2.0.so.0"], neededBy: "Talking to a service on D-Bus", debianPackage: "libglib2.0-0")
        bus = try GDBus(library)
        variant = try GVariant(library)
        free = try library.function("g_free")
        release = try library.function("g_object_unref")
        connectSignal = try library.function("g_signal_connect_data")
        finishMaking = try library.function("g_async_initable_new_finish")
        freeError = try library.function("g_error_free")
        newCancellable = try library.function("g_cancellable_new")
        cancel = try library.function("g_cancellable_cancel")
        newThread = try library.function("g_thread_new")
        releaseThread = try library.function("g_thread_unref")
        newContext = try library.function("g_main_context_new")
        useContext = try library.function("g_main_context_push_thread_default")
        iterate = try library.function("g_main_context_iteration")
        newIdleSource = try library.function("g_idle_source_new")
        setCallback = try library.function("g_source_set_callback")
        attachSource = try library.function("g_source_attach")
        releaseSource = try library.function("g_source_unref")
    }
}

extension BusLoop {
    private static let running: Mutex<BusLoop?> = Mutex(nil)

    /// Loads GLib and starts the loop, once. A failure is not remembered, so installing the library mends it.
    public static func shared() throws -> BusLoop {
        try running.withLock { running in
            let loop: BusLoop = try running ?? BusLoop(GLib())
            running = loop
            return loop
        }
    }
}
#endif
