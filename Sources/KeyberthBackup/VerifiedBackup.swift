#if Sodium
import Glibc
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// An export that was read to its end and found intact, and is then read again. Its state is used on one queue.
final class VerifiedBackup: @unchecked Sendable {
    let app: String
    /// The number of items and sessions.
    let count: Int
    private let queue: BlockingQueue
    private let timeout: Duration
    private let reader: BackupReader

    static func open(_ path: String, passphrase: Secret, timeout: Duration) async throws -> VerifiedBackup {
        let queue: BlockingQueue = BlockingQueue(path)
        let size: Int = try StoreError.translating { try FileStatus.of(path, followingLinks: true)?.size ?? 0 }
        // A second more for each MiB.
        return try await queue.perform(within: timeout + BackupHeader.stretchTimeout + .seconds(size >> 20)) { call in
            try VerifiedBackup(path, passphrase: passphrase, queue: queue, timeout: timeout, for: call)
        }
    }

    private init(_ path: String, passphrase: Secret, queue: BlockingQueue, timeout: Duration, for call: BlockingCall)
        throws
    {
        guard try FileStatus.of(path, followingLinks: true)?.isRegular == true,
            let file = try OpenFile.reading(path, followingLinks: true)
        else {
            throw StoreError(
                .invalidInput, "\(Text.printable(path)) is missing, or not a regular file. Check the name.")
        }
        let header: BackupHeader = try BackupHeader(parsing: try file.read(upTo: BackupHeader.size))
        let key: Secret = try header.stretch.key(from: passphrase)
        let trial: BackupReader = try BackupReader(header: header, key: key, read: file.read(upTo:))
        var count: Int = 0
        while try trial.next() != nil {
            try call.check(waitingFor: path)
            count += 1
        }
        try systemCall("read \(path) again") { lseek(file.descriptor, BackupHeader.size, SEEK_SET) }
        reader = try BackupReader(header: header, key: key, read: file.read(upTo:))
        app = reader.app
        self.count = count
        self.queue = queue
        self.timeout = timeout
    }

    func next() async throws -> BackupRecord? {
        try await queue.perform(within: timeout) { _ in try self.reader.next() }
    }
}
#endif
