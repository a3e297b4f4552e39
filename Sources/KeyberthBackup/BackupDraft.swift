#if Sodium
import Keyberth
import KeyberthSealing
import KeyberthSystem

/// An export that is being written. It takes its name only when it is whole. Its state is used on one queue.
final class BackupDraft: @unchecked Sendable {
    /// Whether it would replace an export of a version that can hold device-only records.
    let replacesFullerExport: Bool
    /// The size of the export that it would replace, less its own so far.
    private var shortfall: Int
    private let queue: BlockingQueue
    private let timeout: Duration
    private let draft: AtomicFile
    private let header: BackupHeader
    private let stream: SecretStream

    static func start(at path: String, version: UInt8, passphrase: Secret, timeout: Duration) async throws
        -> BackupDraft
    {
        let queue: BlockingQueue = BlockingQueue(path)
        return try await queue.perform(within: timeout + BackupHeader.stretchTimeout) { _ in
            try BackupDraft(path, version: version, passphrase: passphrase, queue: queue, timeout: timeout)
        }
    }

    private init(_ path: String, version: UInt8, passphrase: Secret, queue: BlockingQueue, timeout: Duration) throws {
        if let status = try FileStatus.of(path), !status.isRegular || status.size > 0,
            try !status.isRegular || OpenFile.reading(path)?.read(upTo: BackupHeader.magic.count) != BackupHeader.magic
        {
            throw StoreError(.invalidInput, "\(Text.printable(path)) exists and is not an export. Choose another name.")
        }
        let old: [UInt8] = try OpenFile.reading(path)?.read(upTo: BackupHeader.magic.count + 1) ?? []
        replacesFullerExport = old.count > BackupHeader.magic.count && old[BackupHeader.magic.count] > 1
        let stretch: PassphraseStretch = PassphraseStretch()
        stream = SecretStream(sealingWith: try stretch.key(from: passphrase))
        header = BackupHeader(version: version, stretch: stretch, streamHeader: stream.header)
        draft = try AtomicFile(path, underLock: false)
        try draft.file.write(header.bytes)
        shortfall = (try FileStatus.of(path)?.size ?? 0) - header.bytes.count
        self.queue = queue
        self.timeout = timeout
    }

    /// Whether it would replace a longer export, if only its end were still to come.
    var replacesLongerExport: Bool { shortfall > 4 + SecretStream.overhead + 1 }

    /// Appending ``BackupRecord/end`` puts the file in place.
    func append(_ record: BackupRecord) async throws {
        try await queue.perform(within: timeout) { [self] _ in
            var plain: [UInt8] = try record.encoded().revealBytes()
            defer { Secret.wipe(&plain) }
            let writer: RecordWriter = RecordWriter()
            writer.field(stream.seal(plain, isLast: record == .end, binding: header.bytes))
            let bytes: [UInt8] = writer.plainBytes()
            try draft.file.write(bytes)
            shortfall -= bytes.count
            if record == .end { try draft.commit() }
        }
    }
}
#endif
