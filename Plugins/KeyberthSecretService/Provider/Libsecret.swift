#if SecretService
import CSecret
import KeyberthBus
import KeyberthPluginKit
import Synchronization

/// The functions of libsecret that are used. It is loaded at the first call to the keyring.
final class Libsecret: Sendable {
    private typealias TypeGetter = @convention(c) () -> Int
    private typealias ClassSetup = @convention(c) (CPointer, CPointer?) -> Void

    private static let loaded: Mutex<Libsecret?> = Mutex(nil)
    /// `GDBusProxy`'s constructor, for a C callback that can be handed nothing.
    private static let proxyConstructor: Atomic<Int> = Atomic(0)

    let sessionPath: @convention(c) (CPointer) -> CString?
    let algorithms: @convention(c) (CPointer) -> CString?
    let encode: @convention(c) (CPointer, CPointer) -> CPointer?
    let decode: @convention(c) (CPointer, CPointer) -> CPointer?
    let newValue: @convention(c) (UnsafeRawPointer?, Int, CString) -> CPointer
    let valueBytes: @convention(c) (CPointer, UnsafeMutablePointer<Int>) -> UnsafeRawPointer?
    let releaseValue: @convention(c) (CPointer) -> Void

    nonisolated(unsafe) private let make: CPointer
    private let serviceType: Int

    /// A failure is not remembered, so installing the library mends it.
    static func shared() throws -> Libsecret {
        try loaded.withLock { loaded in
            let library: Libsecret = try loaded ?? Libsecret()
            loaded = library
            return library
        }
    }

    private init() throws {
        let library: SharedLibrary = try SharedLibrary(
            ["libsecret-1.so.0"], neededBy: "The keyring", debianPackage: "libsecret-1-0")
        sessionPath = try library.function("secret_service_get_session_dbus_path")
        algorithms = try library.function("secret_service_get_session_algorithms")
        encode = try library.function("secret_service_encode_dbus_secret")
        decode = try library.function("secret_service_decode_dbus_secret")
        newValue = try library.function("secret_value_new")
        valueBytes = try library.function("secret_value_get")
        releaseValue = try library.function("secret_value_unref")
        make = try library.address(of: "g_async_initable_new_async")
        serviceType = try Self.registerServiceType(in: library)
    }

    /// Starts to open a session with the provider that has the unique name `owner`.
    func openService(
        on connection: CPointer, with owner: String, _ cancellable: CPointer, _ done: GLib.Done, _ data: CPointer
    ) {
        keyberth_service_open(make, serviceType, connection, owner, cancellable, done, data)
    }

    /// `SecretService`'s constructor ties it to the process's shared session bus. This subclass keeps `GDBusProxy`'s
    /// own constructor, and so takes a private connection.
    private static func registerServiceType(in library: SharedLibrary) throws -> Int {
        let name: String = "KeyberthSecretService"
        let service: TypeGetter = try library.function("secret_service_get_type")
        let proxy: TypeGetter = try library.function("g_dbus_proxy_get_type")
        let find: @convention(c) (CString) -> Int = try library.function("g_type_from_name")
        let classOf: @convention(c) (Int) -> CPointer = try library.function("g_type_class_ref")
        let query: @convention(c) (Int, UnsafeMutablePointer<KeyberthTypeQuery>) -> Void = try library.function(
            "g_type_query")
        let register: @convention(c) (Int, CString, UInt32, ClassSetup, UInt32, CPointer?, UInt32) -> Int =
            try library.function("g_type_register_static_simple")
        // Another copy of Keyberth in this process may have been first.
        if case let known = find(name), known != 0 { return known }
        let constructor: CPointer? = classOf(proxy()).assumingMemoryBound(to: KeyberthObjectClass.self).pointee
            .constructor
        proxyConstructor.store(Int(bitPattern: constructor), ordering: .sequentiallyConsistent)
        var sizes: KeyberthTypeQuery = KeyberthTypeQuery()
        query(service(), &sizes)
        let setUp: ClassSetup = { subclass, _ in
            subclass.assumingMemoryBound(to: KeyberthObjectClass.self).pointee.constructor = CPointer(
                bitPattern: Libsecret.proxyConstructor.load(ordering: .sequentiallyConsistent))
        }
        return register(service(), name, sizes.class_size, setUp, sizes.instance_size, nil, 0)
    }
}
#endif
