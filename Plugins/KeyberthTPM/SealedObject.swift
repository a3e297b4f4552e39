#if Sodium
import FoundationEssentials
import Keyberth

/// What the TPM needs to give a key back. None of it is secret.
struct SealedObject: Sendable {
    /// The name of the storage key, which is a hash of its public part.
    let parent: [UInt8]
    /// A `TPM2B_PUBLIC` and a `TPM2B_PRIVATE`, as the TPM sends them.
    let publicPart: [UInt8]
    let privatePart: [UInt8]

    var handle: String {
        (["1"] + [parent, publicPart, privatePart].map { Data($0).base64EncodedString() }).joined(separator: ".")
    }
}

extension SealedObject {
    init(handle: String) throws {
        let parts: [Substring] = handle.split(separator: ".")
        if let version = parts.first.flatMap({ Int($0) }), version > 1 {
            throw StoreError.newerFormat("TPM's sealed key", version: version)
        }
        let fields: [[UInt8]] = parts.dropFirst().compactMap { Data(base64Encoded: String($0)).map(Array.init) }
        guard parts.first == "1", parts.count == 4, fields.count == 3 else { throw Self.damage }
        self.init(parent: fields[0], publicPart: fields[1], privatePart: fields[2])
    }

    static let damage: StoreError = StoreError(.damaged, "The TPM's sealed key is damaged. Restore a backup.")
}
#endif
