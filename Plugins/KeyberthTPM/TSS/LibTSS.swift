#if Sodium
import Glibc
import KeyberthPluginKit
import Synchronization

/// The functions of libtss2 that are used. It is loaded at run time, so building needs none of its headers.
///
/// Its structures are made and read by its own marshalling functions, so that only the layout of a sized buffer is
/// assumed: a 16-bit count, and then the bytes.
final class LibTSS: Sendable {
    typealias Pointer = UnsafeMutableRawPointer
    typealias Input = UnsafeRawPointer?
    typealias Output = UnsafeMutablePointer<Pointer?>?
    typealias Handle = UInt32
    typealias NewHandle = UnsafeMutablePointer<Handle>
    typealias Unmarshal = @convention(c) (Input, Int, UnsafeMutablePointer<Int>?, Pointer?) -> UInt32
    typealias Marshal = @convention(c) (Input, Pointer?, Int, UnsafeMutablePointer<Int>) -> UInt32

    private static let loaded: Mutex<LibTSS?> = Mutex(nil)

    let openTransport: @convention(c) (UnsafePointer<CChar>, Output) -> UInt32
    let closeTransport: @convention(c) (Output) -> Void
    let initialize: @convention(c) (Output, Pointer?, Pointer?) -> UInt32
    let finalize: @convention(c) (Output) -> Void
    let free: @convention(c) (Pointer?) -> Void

    let createPrimary:
        @convention(c) (
            Pointer?, Handle, Handle, Handle, Handle, Input, Input, Input, Input, NewHandle, Output, Output, Output,
            Output
        ) -> UInt32
    let startSession:
        @convention(c) (Pointer?, Handle, Handle, Handle, Handle, Handle, Input, UInt8, Input, UInt16, NewHandle) ->
            UInt32
    let create:
        @convention(c) (
            Pointer?, Handle, Handle, Handle, Handle, Input, Input, Input, Input, Output, Output, Output, Output, Output
        ) -> UInt32
    let load: @convention(c) (Pointer?, Handle, Handle, Handle, Handle, Input, Input, NewHandle) -> UInt32
    let unseal: @convention(c) (Pointer?, Handle, Handle, Handle, Handle, Output) -> UInt32
    let flush: @convention(c) (Pointer?, Handle) -> UInt32
    let capability:
        @convention(c) (Pointer?, Handle, Handle, Handle, UInt32, UInt32, UInt32, UnsafeMutablePointer<UInt8>, Output)
            -> UInt32
    let adopt: @convention(c) (Pointer?, UInt32, Handle, Handle, Handle, NewHandle) -> UInt32
    let setSessionAttributes: @convention(c) (Pointer?, Handle, UInt8, UInt8) -> UInt32
    let setAuthorization: @convention(c) (Pointer?, Handle, Input) -> UInt32
    let name: @convention(c) (Pointer?, Handle, Output) -> UInt32

    let readPublic: Unmarshal
    let readPrivate: Unmarshal
    let readSensitive: Unmarshal
    let readCipher: Unmarshal
    let writePublic: Marshal
    let writePrivate: Marshal
    let writeCapability: Marshal

    /// A failure is not remembered, so installing the library mends it.
    static func shared() throws -> LibTSS {
        try loaded.withLock { loaded in
            let library: LibTSS = try loaded ?? LibTSS()
            loaded = library
            return library
        }
    }

    private init() throws {
        let esys: SharedLibrary = try SharedLibrary(
            ["libtss2-esys.so.0"], neededBy: "The TPM", debianPackage: "libtss2-esys-3.0.2-0")
        let loader: SharedLibrary = try SharedLibrary(
            ["libtss2-tctildr.so.0"], neededBy: "The TPM", debianPackage: "libtss2-tctildr0")
        // The library has no other switch, and its more talkative levels print keys.
        setenv("TSS2_LOG", "all+none", 1)
        openTransport = try loader.function("Tss2_TctiLdr_Initialize")
        closeTransport = try loader.function("Tss2_TctiLdr_Finalize")
        initialize = try esys.function("Esys_Initialize")
        finalize = try esys.function("Esys_Finalize")
        free = try esys.function("Esys_Free")
        createPrimary = try esys.function("Esys_CreatePrimary")
        startSession = try esys.function("Esys_StartAuthSession")
        create = try esys.function("Esys_Create")
        load = try esys.function("Esys_Load")
        unseal = try esys.function("Esys_Unseal")
        flush = try esys.function("Esys_FlushContext")
        capability = try esys.function("Esys_GetCapability")
        adopt = try esys.function("Esys_TR_FromTPMPublic")
        setSessionAttributes = try esys.function("Esys_TRSess_SetAttributes")
        setAuthorization = try esys.function("Esys_TR_SetAuth")
        name = try esys.function("Esys_TR_GetName")
        readPublic = try esys.function("Tss2_MU_TPM2B_PUBLIC_Unmarshal")
        readPrivate = try esys.function("Tss2_MU_TPM2B_PRIVATE_Unmarshal")
        readSensitive = try esys.function("Tss2_MU_TPM2B_SENSITIVE_CREATE_Unmarshal")
        readCipher = try esys.function("Tss2_MU_TPMT_SYM_DEF_Unmarshal")
        writePublic = try esys.function("Tss2_MU_TPM2B_PUBLIC_Marshal")
        writePrivate = try esys.function("Tss2_MU_TPM2B_PRIVATE_Marshal")
        writeCapability = try esys.function("Tss2_MU_TPMS_CAPABILITY_DATA_Marshal")
    }
}
#endif
