#if SecretService
import KeyberthPluginKit

/// GLib's functions for values.
final class GVariant: Sendable {
    let claim: @convention(c) (CPointer?) -> CPointer
    let claimIfFloating: @convention(c) (CPointer) -> CPointer
    let release: @convention(c) (CPointer) -> Void
    let isObjectPath: @convention(c) (CString) -> Int32
    let newType: @convention(c) (CString) -> CPointer?
    let freeType: @convention(c) (CPointer?) -> Void

    let signature: @convention(c) (CPointer) -> CString
    let bool: @convention(c) (CPointer) -> Int32
    let int32: @convention(c) (CPointer) -> Int32
    let uint32: @convention(c) (CPointer) -> UInt32
    let int64: @convention(c) (CPointer) -> Int64
    let uint64: @convention(c) (CPointer) -> UInt64
    let string: @convention(c) (CPointer, CPointer?) -> CString
    let bytes: @convention(c) (CPointer, UnsafeMutablePointer<Int>, Int) -> UnsafeRawPointer?
    let isContainer: @convention(c) (CPointer) -> Int32
    let childCount: @convention(c) (CPointer) -> Int
    let child: @convention(c) (CPointer, Int) -> CPointer

    let newBool: @convention(c) (Int32) -> CPointer?
    let newInt32: @convention(c) (Int32) -> CPointer?
    let newHandle: @convention(c) (Int32) -> CPointer?
    let newUInt32: @convention(c) (UInt32) -> CPointer?
    let newInt64: @convention(c) (Int64) -> CPointer?
    let newUInt64: @convention(c) (UInt64) -> CPointer?
    let newString: @convention(c) (CString) -> CPointer?
    let newPath: @convention(c) (CString) -> CPointer?
    let newVariant: @convention(c) (CPointer?) -> CPointer?
    let newBytes: @convention(c) (CPointer?, UnsafeRawPointer?, Int, Int) -> CPointer?
    let newTuple: @convention(c) (UnsafePointer<CPointer?>?, Int) -> CPointer?
    let newArray: @convention(c) (CPointer?, UnsafePointer<CPointer?>?, Int) -> CPointer?
    let newEntry: @convention(c) (CPointer?, CPointer?) -> CPointer?

    init(_ library: SharedLibrary) throws {
        claim = try library.function("g_variant_ref_sink")
        claimIfFloating = try library.function("g_variant_take_ref")
        release = try library.function("g_variant_unref")
        isObjectPath = try library.function("g_variant_is_object_path")
        newType = try library.function("g_variant_type_new")
        freeType = try library.function("g_variant_type_free")
        signature = try library.function("g_variant_get_type_string")
        bool = try library.function("g_variant_get_boolean")
        int32 = try library.function("g_variant_get_int32")
        uint32 = try library.function("g_variant_get_uint32")
        int64 = try library.function("g_variant_get_int64")
        uint64 = try library.function("g_variant_get_uint64")
        string = try library.function("g_variant_get_string")
        bytes = try library.function("g_variant_get_fixed_array")
        isContainer = try library.function("g_variant_is_container")
        childCount = try library.function("g_variant_n_children")
        child = try library.function("g_variant_get_child_value")
        newBool = try library.function("g_variant_new_boolean")
        newInt32 = try library.function("g_variant_new_int32")
        newHandle = try library.function("g_variant_new_handle")
        newUInt32 = try library.function("g_variant_new_uint32")
        newInt64 = try library.function("g_variant_new_int64")
        newUInt64 = try library.function("g_variant_new_uint64")
        newString = try library.function("g_variant_new_string")
        newPath = try library.function("g_variant_new_object_path")
        newVariant = try library.function("g_variant_new_variant")
        newBytes = try library.function("g_variant_new_fixed_array")
        newTuple = try library.function("g_variant_new_tuple")
        newArray = try library.function("g_variant_new_array")
        newEntry = try library.function("g_variant_new_dict_entry")
    }
}
#endif
