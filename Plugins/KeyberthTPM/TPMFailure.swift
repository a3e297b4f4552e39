#if Sodium
import Keyberth

/// A response code of the TPM or of libtss2, other than success.
struct TPMFailure: Error {
    static let foreignObject: TPMFailure = TPMFailure(code: 0x9F, command: "Load")

    let code: UInt32
    let command: String

    /// Whether other users of the TPM are in the way: it is full or busy, or one has flushed our handles.
    var isCrowding: Bool {
        guard let code = tpmCode else { return false }
        return (0x902...0x90A).contains(code) || (0x910...0x91E).contains(code) || code == 0x922 || code == 0x8B
    }

    /// The code without the number of the handle, session or parameter, if it is the TPM's own.
    private var tpmCode: UInt32? {
        // The layers 11 and 12 are those of a resource manager.
        guard [0, 11, 12].contains(code >> 16) else { return nil }
        return code & 0x80 == 0 ? code & 0xFFF : code & 0xBF
    }

    func error(at address: TPMAddress) -> StoreError {
        switch (tpmCode, command) {
        case (0x8E, "Unseal"), (0xA2, "Unseal"):
            return StoreError(.wrongKey, "Wrong PIN for \(address). Try again; it locks out after too many.")
        case (0x921, _):
            return StoreError(
                .locked,
                "After too many wrong PINs or unclean shutdowns, \(address) is in lockout. Nothing is lost: "
                    + "leave the machine on and try later, or have its owner run `tpm2_dictionarylockout --clear-lockout`."
            )
        case (0x8E, "CreatePrimary"), (0xA2, "CreatePrimary"):
            return StoreError(
                .unsupported,
                "The owner of \(address) has set a password, which Keyberth cannot give. Use another key source."
            )
        case (.some(0x80...0xBF), "Load"):
            return StoreError(
                .keyUnavailable,
                "The key was not sealed by \(address): it is another TPM, or it was cleared. Use the original one.")
        case (0x100, _), (0x101, _), (0x120, _), (0x85, "CreatePrimary"):
            return StoreError(
                .unreachable,
                "The firmware has not started or has disabled \(address), or it has failed. Check its settings, and restart."
            )
        case (nil, _) where [8, 10].contains(code & 0xFFFF):
            return address.obstacle
        default:
            return StoreError(
                .system,
                "\(command) failed on \(address) with the code 0x\(String(code, radix: 16)). `tpm2_rc_decode` explains it."
            )
        }
    }
}
#endif
