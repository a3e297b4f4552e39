#if Sodium
public import Keyberth
import KeyberthSealing

extension StorePlugin {
    /// The key source `tpm`: a key sealed by the TPM in `KEYBERTH_TPM`, or else `/dev/tpmrm0`, and bound to no PCR.
    ///
    /// libtss2 is loaded when it is first needed. Its log is then turned off, by setting `TSS2_LOG` in the process.
    public static let tpm: StorePlugin = StorePlugin(keyProvider: TPMKeyProvider())
}
#endif
