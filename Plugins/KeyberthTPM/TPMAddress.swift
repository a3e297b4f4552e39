#if Sodium
import Glibc
import Keyberth
import KeyberthPluginKit

/// Which TPM to use, as a TCTI string such as `device:/dev/tpmrm0` or `swtpm:path=/run/swtpm.sock`.
struct TPMAddress: Hashable, Sendable, CustomStringConvertible {
    let tcti: String

    /// The library is never left to choose: it would go on to try simulators on network ports.
    init(in environment: [String: String]) {
        let given: String = environment["KEYBERTH_TPM"].flatMap { $0.isEmpty ? nil : $0 } ?? "/dev/tpmrm0"
        tcti = given == "device" ? "device:/dev/tpmrm0" : given.hasPrefix("/dev/") ? "device:\(given)" : given
    }

    var description: String { "the TPM at \(PlainText.quoted(path ?? tcti))" }

    func check() throws {
        guard tcti.hasPrefix(":") || tcti.hasPrefix("/") && !tcti.contains(".so") else { return }
        throw notATCTI
    }

    var notATCTI: StoreError {
        StoreError(
            .configuration,
            "KEYBERTH_TPM is \(PlainText.quoted(tcti)), which libtss2 cannot use. Give a TCTI string such as "
                + "device:/dev/tpmrm0, and install its library; on Debian that one is libtss2-tcti-device0.")
    }

    /// The library gives one code for a TPM that is absent and for one that may not be used.
    var obstacle: StoreError {
        if let path, faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) != 0, errno == EACCES || errno == EPERM {
            return StoreError(
                .system,
                "This user has no permission to use \(self). Join the group that owns it, usually with "
                    + "`sudo usermod -aG tss $USER`, and log in again.")
        }
        return StoreError(
            .unreachable,
            "There is no TPM at \(PlainText.quoted(path ?? tcti)). Turn it on in the firmware's settings, "
                + "pass the device into the container, or set KEYBERTH_TPM.")
    }

    private var path: String? {
        if tcti.hasPrefix("device:/") { return String(tcti.dropFirst("device:".count)) }
        let settings: [Substring] = tcti.drop { $0 != ":" }.dropFirst().split(separator: ",")
        return settings.first { $0.hasPrefix("path=") }.map { String($0.dropFirst("path=".count)) }
    }
}
#endif
