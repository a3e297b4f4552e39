#if Sodium
import Glibc
import Keyberth
import KeyberthPluginKit

/// One of libtss2's structures, in zeroed memory that is larger than any of them and is wiped when freed.
final class TSSStructure {
    private static let size: Int = 8192

    let pointer: UnsafeMutableRawPointer = .allocate(byteCount: size, alignment: 16)

    /// An empty buffer or list.
    init() { pointer.initializeMemory(as: UInt8.self, repeating: 0, count: Self.size) }

    deinit {
        explicit_bzero(pointer, Self.size)
        pointer.deallocate()
    }

    /// The structure that `wire` stands for in the TPM's byte order.
    convenience init(_ wire: Secret, as unmarshal: LibTSS.Unmarshal) throws {
        self.init()
        guard wire.withUnsafeBytes({ unmarshal($0.baseAddress, $0.count, nil, pointer) }) == 0 else {
            throw SealedObject.damage
        }
    }

    /// A sized buffer.
    convenience init(buffer: Secret) {
        self.init()
        pointer.storeBytes(of: UInt16(buffer.count), as: UInt16.self)
        buffer.withUnsafeBytes { UnsafeMutableRawBufferPointer(start: pointer + 2, count: 64).copyMemory(from: $0) }
    }
}

extension LibTSS {
    /// Copies, wipes and frees a sized buffer that the library has made.
    func takeBuffer(_ buffer: Pointer?) -> Secret {
        guard let buffer else { return Secret("") }
        let count: Int = Int(buffer.load(as: UInt16.self))
        defer {
            explicit_bzero(buffer + 2, count)
            free(buffer)
        }
        return Secret(unsafeUninitializedCount: count, isKey: true) {
            $0.copyMemory(from: UnsafeRawBufferPointer(start: buffer + 2, count: count))
        }
    }

    /// Frees a structure that the library has made, and returns it in the TPM's byte order.
    func take(_ structure: Pointer?, as marshal: Marshal) -> [UInt8] {
        defer { free(structure) }
        var (bytes, count): ([UInt8], Int) = ([UInt8](repeating: 0, count: 4096), 0)
        return marshal(structure, &bytes, 4096, &count) == 0 ? Array(bytes.prefix(count)) : []
    }
}
#endif
