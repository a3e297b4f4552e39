#if Vault && SecretService && Postgres
import Glibc
import Keyberth
import KeyberthSystem

/// libsecret's simple password API. Each call returns its nanoseconds.
///
/// That API takes the session bus from the environment, once, so a process can have only one of these.
final class KeyringBaseline {
    private typealias Pointer = UnsafeMutableRawPointer
    private typealias CString = UnsafePointer<CChar>

    private let lookUp: @convention(c) (Pointer, Pointer, Pointer?, Pointer?) -> CString?
    private let store: @convention(c) (Pointer, Pointer, CString, CString, CString, Pointer?, Pointer?) -> Int32
    private let remove: @convention(c) (Pointer, Pointer, Pointer?, Pointer?) -> Int32
    private let freePassword: @convention(c) (CString?) -> Void
    private let releaseSchema: @convention(c) (Pointer) -> Void
    private let table: StringTable
    private let schema: Pointer

    /// GLib's hash tables, with the one key `account`.
    private struct StringTable {
        let make: @convention(c) (Pointer, Pointer, Pointer, Pointer) -> Pointer
        let insert: @convention(c) (Pointer, Pointer?, Pointer?) -> Int32
        let release: @convention(c) (Pointer) -> Void
        let callbacks: [Pointer]

        init(_ library: SharedLibrary) throws {
            make = try library.function("g_hash_table_new_full")
            insert = try library.function("g_hash_table_insert")
            release = try library.function("g_hash_table_unref")
            callbacks = try ["g_str_hash", "g_str_equal", "g_free"].map(library.address(of:))
        }

        func with<Value>(account: String?, _ body: (Pointer) throws -> Value) rethrows -> Value {
            let table: Pointer = make(callbacks[0], callbacks[1], callbacks[2], callbacks[2])
            defer { release(table) }
            _ = insert(table, strdup("account"), account.flatMap { strdup($0) })
            return try body(table)
        }
    }

    init(environment: [String: String], items: Int) throws {
        guard let address = environment["DBUS_SESSION_BUS_ADDRESS"] else {
            throw baselineFailure("keyring", "it has no bus")
        }
        let library: SharedLibrary = try SharedLibrary(
            ["libsecret-1.so.0"], neededBy: "The keyring's baseline", debianPackage: "libsecret-1-0")
        lookUp = try library.function("secret_password_lookupv_sync")
        store = try library.function("secret_password_storev_sync")
        remove = try library.function("secret_password_clearv_sync")
        freePassword = try library.function("secret_password_free")
        releaseSchema = try library.function("secret_schema_unref")
        table = try StringTable(library)
        let connect: @convention(c) (Int32, Pointer?, Pointer?) -> Pointer? = try library.function("g_bus_get_sync")
        let setExitOnClose: @convention(c) (Pointer, Int32) -> Void = try library.function(
            "g_dbus_connection_set_exit_on_close")
        let newSchema: @convention(c) (CString, UInt32, Pointer) -> Pointer = try library.function("secret_schema_newv")
        setenv("DBUS_SESSION_BUS_ADDRESS", address, 1)
        let sessionBus: Int32 = 2  // G_BUS_TYPE_SESSION
        guard let bus = connect(sessionBus, nil, nil) else { throw baselineFailure("keyring", "its bus is silent") }
        setExitOnClose(bus, 0)
        // In a schema, no value means that the attribute is a string.
        schema = table.with(account: nil) { newSchema("keyberth.bench.Baseline", 0, $0) }
        for item in 0..<items { _ = try write(Payload(item: item)) }
    }

    deinit { releaseSchema(schema) }

    func read(_ expected: Payload) throws -> Int {
        try table.with(account: "item-\(expected.item)") { attributes in
            let watch: Stopwatch = Stopwatch()
            let password: CString? = lookUp(schema, attributes, nil, nil)
            let nanoseconds: Int = watch.nanoseconds
            defer { freePassword(password) }
            try expected.check(password.map { String(cString: $0) })
            return nanoseconds
        }
    }

    func write(_ payload: Payload) throws -> Int {
        let text: String = payload.text
        return try table.with(account: "item-\(payload.item)") { attributes in
            let watch: Stopwatch = Stopwatch()
            guard store(schema, attributes, "default", "Baseline", text, nil, nil) != 0 else {
                throw baselineFailure("keyring", "a write was refused")
            }
            return watch.nanoseconds
        }
    }

    func clear(_ item: Int) throws -> Int {
        try table.with(account: "item-\(item)") { attributes in
            let watch: Stopwatch = Stopwatch()
            guard remove(schema, attributes, nil, nil) != 0 else {
                throw baselineFailure("keyring", "an item was not removed")
            }
            return watch.nanoseconds
        }
    }
}
#endif
