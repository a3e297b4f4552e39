import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthCLI
@testable import KeyberthVault

/// What one process leaves for another.
extension FuzzTarget {
    static let messageTargets: [FuzzTarget] = [logHeader, migrationTicket, refreshMessage]

    /// The input is the header of the index, and then the log.
    private static let logHeader: FuzzTarget = FuzzTarget(name: "log-header") {
        var bytes: [UInt8] = Array(repeating: 0, count: 100 + 32 + 24 + 512)
        (bytes[12], bytes[15], bytes[16]) = (1, 2, 1)
        return [bytes]
    } run: { bytes in
        let path: String = "\(Scratch.folder)/vault.sqlite"
        try Scratch.write(Array(repeating: 0, count: 512), to: path)
        try Scratch.write(Array(bytes.prefix(100)), to: "\(path)-shm")
        try Scratch.write(Array(bytes.dropFirst(100)), to: "\(path)-wal")
        _ = LogHeader.isInStep(with: path)
        try LogHeader.void(in: OpenFile.updating("\(path)-shm"))
        try require("a void header describes no log") { !LogHeader.isInStep(with: path) }
    }

    private static let migrationTicket: FuzzTarget = FuzzTarget(name: "migration-ticket") {
        [[1] + Array(1...8) + [1], [1] + Array(1...8) + [0] + Array(1...16)]
    } run: { bytes in
        _ = try MigrationTicket(decoding: Secret(bytes: bytes))
        try require("a ticket that is cut within a word is refused") { bytes.count >= 10 && bytes.count % 8 == 2 }
    }

    private static let refreshMessage: FuzzTarget = FuzzTarget(name: "refresh-message") {
        let (content, frame): (RecordWriter, RecordWriter) = (RecordWriter(), RecordWriter())
        for text in ["locked", "The store is locked.", "stays"] { content.field(text) }
        frame.field(content.secret())
        return [frame.plainBytes()]
    } run: { bytes in
        let path: String = "\(Scratch.folder)/socket"
        try Scratch.write(bytes, to: path)
        guard let parts = try RefreshProcess.receive(over: OpenFile.updating(path)) else { return }
        try require("a message holds no more than was sent") { parts.reduce(4) { $0 + 4 + $1.count } <= bytes.count }
    }
}
