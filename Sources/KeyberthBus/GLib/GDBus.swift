#if SecretService
import KeyberthPluginKit

/// GLib's functions for connections and messages.
final class GDBus: Sendable {
    typealias Filter = @convention(c) (CPointer?, CPointer, Int32, CPointer) -> CPointer?

    /// `GDBusMessageType`
    enum MessageType: UInt32 {
        case reply = 2
        case error = 3
        case signal = 4
    }

    /// `G_DBUS_CONNECTION_FLAGS_AUTHENTICATION_CLIENT` and `G_DBUS_CONNECTION_FLAGS_MESSAGE_BUS_CONNECTION`
    static let asClientOfBus: UInt32 = 1 | 8

    let isName: @convention(c) (CString) -> Int32
    let connect: @convention(c) (CString, UInt32, CPointer?, CPointer, GLib.Done, CPointer) -> Void
    let close: @convention(c) (CPointer, CPointer?, GLib.Done?, CPointer?) -> Void
    let uniqueName: @convention(c) (CPointer) -> CString?
    let isClosed: @convention(c) (CPointer) -> Int32
    let addFilter: @convention(c) (CPointer, Filter, CPointer, @convention(c) (CPointer) -> Void) -> UInt32
    let send: @convention(c) (CPointer, CPointer, UInt32, UnsafeMutablePointer<UInt32>, CPointer?) -> Int32

    let newCall: @convention(c) (CString, CString, CString, CString) -> CPointer?
    let setBody: @convention(c) (CPointer, CPointer) -> Void
    let body: @convention(c) (CPointer) -> CPointer?
    let type: @convention(c) (CPointer) -> UInt32
    let sender: @convention(c) (CPointer) -> CString?
    let path: @convention(c) (CPointer) -> CString?
    let member: @convention(c) (CPointer) -> CString?
    let errorName: @convention(c) (CPointer) -> CString?
    let replySerial: @convention(c) (CPointer) -> UInt32
    let newFileList: @convention(c) () -> CPointer
    let addFile: @convention(c) (CPointer, Int32, CPointer?) -> Int32
    let setFileList: @convention(c) (CPointer, CPointer) -> Void
    let fileList: @convention(c) (CPointer) -> CPointer?
    let takeFiles: @convention(c) (CPointer, UnsafeMutablePointer<Int32>) -> UnsafeMutablePointer<Int32>?

    init(_ library: SharedLibrary) throws {
        isName = try library.function("g_dbus_is_name")
        connect = try library.function("g_dbus_connection_new_for_address")
        close = try library.function("g_dbus_connection_close")
        uniqueName = try library.function("g_dbus_connection_get_unique_name")
        isClosed = try library.function("g_dbus_connection_is_closed")
        addFilter = try library.function("g_dbus_connection_add_filter")
        send = try library.function("g_dbus_connection_send_message")
        newCall = try library.function("g_dbus_message_new_method_call")
        setBody = try library.function("g_dbus_message_set_body")
        body = try library.function("g_dbus_message_get_body")
        type = try library.function("g_dbus_message_get_message_type")
        sender = try library.function("g_dbus_message_get_sender")
        path = try library.function("g_dbus_message_get_path")
        member = try library.function("g_dbus_message_get_member")
        errorName = try library.function("g_dbus_message_get_error_name")
        replySerial = try library.function("g_dbus_message_get_reply_serial")
        newFileList = try library.function("g_unix_fd_list_new")
        addFile = try library.function("g_unix_fd_list_append")
        setFileList = try library.function("g_dbus_message_set_unix_fd_list")
        fileList = try library.function("g_dbus_message_get_unix_fd_list")
        takeFiles = try library.function("g_unix_fd_list_steal_fds")
    }
}
#endif
