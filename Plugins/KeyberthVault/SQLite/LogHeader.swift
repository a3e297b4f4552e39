#if Vault
import KeyberthPluginKit

/// What the `-shm` file says of SQLite's log. SQLite trusts it, but a restore can put another log or database beside it.
struct LogHeader {
    static let size: Int = 48

    private static let logStart: Int = 32
    private static let frameHeaderSize: Int = 24

    private let bytes: [UInt8]

    init(in index: OpenFile) throws {
        let found: [UInt8] = try index.read(upTo: 2 * Self.size + 4, at: 0)
        bytes = found + repeatElement(0, count: 2 * Self.size + 4 - found.count)
    }

    /// Makes the next connection rebuild the index from the log, as it does after a crash.
    static func void(in index: OpenFile) throws {
        try index.write(words: [UInt64](repeating: 0, count: 2 * size / 8), from: 0)
    }

    /// Whether the database has an index that covers its whole log.
    static func isInStep(with databasePath: String) -> Bool {
        guard let index = try? OpenFile.reading("\(databasePath)-shm") else { return false }
        return (try? LogHeader(in: index).coversWholeLog(of: databasePath)) == true
    }

    /// Changes with each commit.
    var commitMark: ArraySlice<UInt8> { bytes[..<Self.size] }
    /// Changes with each checkpoint that writes to the database.
    var checkpointMark: [UInt8] { Array(salts) + bytes[(2 * Self.size)...] }

    /// Whether the last commit that it knows of is in these files.
    func describes(log: OpenFile, logSize: Int, databaseSize: Int) throws -> Bool {
        guard bytes[12] == 1 else { return false }
        guard frames > 0 else { return pages == 0 || pages * pageSize == databaseSize }
        let frame: [UInt8] = try log.read(upTo: Self.frameHeaderSize, at: offset(ofFrame: frames))
        guard frame.count == Self.frameHeaderSize, frame[8..<16] == salts, logSize >= offset(ofFrame: frames + 1)
        else { return false }
        // The log holds its checksums big-endian, and the index in the machine's order.
        return [0, 4].allSatisfy { Self.number(frame, at: 16 + $0).bigEndian == Self.number(bytes, at: 24 + $0) }
    }

    /// Whether it describes the database's files, and the log has nothing after that commit.
    func coversWholeLog(of databasePath: String) throws -> Bool {
        guard let log = try OpenFile.reading("\(databasePath)-wal"), let database = try FileStatus.of(databasePath),
            try describes(log: log, logSize: log.status().size, databaseSize: database.size)
        else { return false }
        let next: [UInt8] = try log.read(upTo: Self.frameHeaderSize, at: offset(ofFrame: frames + 1))
        return next.count < Self.frameHeaderSize || (frames > 0 && next[8..<16] != salts)
    }

    private var frames: Int { Int(Self.number(bytes, at: 16)) }
    private var pages: Int { Int(Self.number(bytes, at: 20)) }
    private var salts: ArraySlice<UInt8> { bytes[32..<40] }

    private var pageSize: Int {
        let stored: UInt16 = bytes.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: 14, as: UInt16.self) }
        return stored == 1 ? 65_536 : Int(stored)
    }

    /// Frames count from one.
    private func offset(ofFrame frame: Int) -> Int { Self.logStart + (frame - 1) * (Self.frameHeaderSize + pageSize) }

    private static func number(_ bytes: [UInt8], at offset: Int) -> UInt32 {
        bytes.withUnsafeBytes { $0.loadUnaligned(fromByteOffset: offset, as: UInt32.self) }
    }
}
#endif
