#if Sodium
import Keyberth
import KeyberthPluginKit

/// The storage key and a session that is salted to it, so that neither a PIN nor a key crosses the bus in the clear.
///
/// The key is derived anew from the owner's seed each time, and changes only when the TPM is cleared.
final class TPMSession {
    private enum Attribute {
        /// `fixedTPM`, `fixedParent` and `userWithAuth`
        static let common: UInt32 = 0x52
        /// Without it, a few power cuts would lock out an object that has no PIN to guess.
        static let noDA: UInt32 = 0x400
        /// `sensitiveDataOrigin`, `restricted` and `decrypt`
        static let storage: UInt32 = 0x3_0020
    }

    private let connection: TPMConnection
    private let parent: TPMConnection.Handle
    private let parentName: [UInt8]
    private let session: TPMConnection.Handle

    init(on connection: TPMConnection) throws {
        self.connection = connection
        // ECC with SHA-256 names; no policy; AES-128-CFB for its children; no scheme; P-256; no KDF; no point.
        let template: [UInt8] =
            Self.words(0x23, 0x0B) + Self.attributes(Attribute.storage | Attribute.noDA)
            + Self.words(0, 0x06, 128, 0x43, 0x10, 0x03, 0x10, 0, 0)
        parent = try connection.createPrimary(Self.sized(template))
        parentName = try connection.name(of: parent)
        session = try connection.startSession(saltedTo: parent)
    }

    func seal(_ key: Secret, pin: Secret?) throws -> SealedObject {
        // Sealed data with SHA-256 names; no policy, and so no PCR; no scheme; no digest yet.
        let template: [UInt8] =
            Self.words(0x08, 0x0B) + Self.attributes(pin == nil ? Attribute.noDA : 0) + Self.words(0, 0x10, 0)
        let (publicPart, privatePart): ([UInt8], [UInt8]) = try connection.create(
            Self.sized(template), holding: key, pin: pin ?? Secret(""), under: parent, in: session)
        return SealedObject(parent: parentName, publicPart: publicPart, privatePart: privatePart)
    }

    func unseal(_ object: SealedObject, pin: Secret?) throws -> Secret {
        // Whatever stands in for the TPM on its bus has another storage key, and is sent nothing.
        guard object.parent == parentName else { throw TPMFailure.foreignObject }
        let loaded: TPMConnection.Handle = try connection.load(object, under: parent, in: session)
        return try connection.unseal(loaded, pin: pin ?? Secret(""), in: session)
    }

    private static func words(_ values: UInt16...) -> [UInt8] { values.flatMap { [UInt8($0 >> 8), UInt8($0 & 0xFF)] } }
    private static func sized(_ bytes: [UInt8]) -> [UInt8] { words(UInt16(bytes.count)) + bytes }

    private static func attributes(_ bits: UInt32) -> [UInt8] {
        withUnsafeBytes(of: (Attribute.common | bits).bigEndian, Array.init)
    }
}
#endif
