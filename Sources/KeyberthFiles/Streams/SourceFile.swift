#if Sodium
import Glibc
import Keyberth
import KeyberthSystem

/// A file that may be plain or protected, read in pieces of one size either way.
struct SourceFile: Sendable {
    let file: OpenFile
    let status: FileStatus
    let reader: ProtectedFileReader?
    private let timeout: Duration

    init(_ path: String, in files: ProtectedFiles) async throws {
        timeout = files.timeout
        let header: FileHeader?
        (file, status, header) = try await performFileWork(on: Text.quoted(path), within: timeout) { _ in
            guard let file = try OpenFile.reading(path) else {
                throw StoreError(.conflict, "It was removed before it was converted.")
            }
            let status: FileStatus = try file.status()
            let start: [UInt8] = try file.read(upTo: FileHeader.size)
            if start.starts(with: FileHeader.magic) {
                return (file, status, try FileHeader(parsing: start, path: path))
            }
            try systemCall("read \(path)") { lseek(file.descriptor, 0, SEEK_SET) }
            return (file, status, nil)
        }
        reader =
            if let header {
                try await ProtectedFileReader(file, header: header, keys: files.keys, timeout: timeout)
            } else { nil }
    }

    func read() async throws -> [UInt8] {
        if let reader { return try await reader.readBytes() }
        return try await performFileWork(on: Text.quoted(file.path), within: timeout) { _ in
            try file.read(upTo: ProtectedFileReader.pieceSize)
        }
    }
}
#endif
