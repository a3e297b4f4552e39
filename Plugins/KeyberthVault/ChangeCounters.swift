#if Vault
import KeyberthPluginKit

/// A writer's view of the counters that tell readers whether what they read before still stands.
///
/// A writer makes a counter odd before it changes anything and even after it commits, all under the write lock.
/// Nothing is cached under an odd counter, so a writer that dies between the two costs speed, never freshness. The even
/// value is random: one that only went up could come round again after an older file is put back.
struct ChangeCounters {
    static let whole: Int = 0
    private static let scrub: Int = 1
    private static let firstBucket: Int = 2
    private static let count: Int = 16_384

    let file: OpenFile
    private let identity: FileStatus.Identity

    init(_ path: String) throws {
        file = try OpenFile.updatingInFolder(path)
        identity = try file.status().identity
        try file.reserve(Self.count * 8)
    }

    /// Whether removed bytes may still be in the log or the file.
    func needsScrubbing() throws -> Bool { try file.word(Self.scrub) != 0 }

    /// Whether the path still names this file, and nothing has cut it short.
    func isWhole() throws -> Bool {
        guard let status = try FileStatus.of(file.path) else { return false }
        return status.identity == identity && status.size >= Self.count * 8
    }

    /// Notes that bytes are about to be removed.
    func startScrubbing() throws { try file.write(words: [1], from: Self.scrub) }

    /// Takes any copy of removed bytes out of this file too.
    func finishScrubbing() throws {
        // Release 1.0.0 keeps the last rows that it wrote behind the counters, and maps that part, so it must stay.
        let rows: [UInt64] = try file.words(from: Self.count, count: Self.count)
        let zeros: [UInt64] = [UInt64](repeating: 0, count: rows.count)
        if rows != zeros { try file.write(words: zeros, from: Self.count) }
        try file.write(words: [0], from: Self.scrub)
    }

    /// Runs a change to the rows of some accounts or, with nil, to anything.
    func changing<Value>(accounts hashes: [[UInt8]]?, _ body: () throws -> Value) throws -> Value {
        // The caller holds the write lock, so an odd counter here is what a dead writer left.
        if (try file.word(Self.whole) ?? 0) & 1 == 1 { try renew(Self.whole) }
        let indexes: Set<Int> = Set(hashes?.map(Self.bucket) ?? [Self.whole])
        for index in indexes { try makeOdd(index) }
        // After a failure the counters stay odd, because a commit that reached the log may still come to light.
        let value: Value = try body()
        for index in indexes { try? renew(index) }
        return value
    }

    /// Stops all caching, in every process that uses this file, until ``resume()`` or the next change.
    func suspend() throws { try makeOdd(Self.whole) }

    func resume() throws { try renew(Self.whole) }

    static func bucket(_ hash: [UInt8]) -> Int {
        guard hash.count >= 4 else { return firstBucket }
        return firstBucket + (Int(hash[0]) << 24 | Int(hash[1]) << 16 | Int(hash[2]) << 8 | Int(hash[3]))
            % (count - firstBucket)
    }

    /// A counter, or nil if it is odd or the file is cut short.
    static func settled(_ index: Int, in file: OpenFile) -> UInt64? {
        (try? file.word(index)).flatMap { $0 & 1 == 0 ? $0 : nil }
    }

    private func makeOdd(_ index: Int) throws { try file.write(words: [(try file.word(index) ?? 0) | 1], from: index) }

    private func renew(_ index: Int) throws { try file.write(words: [.random(in: 0 ... .max) & ~1], from: index) }
}
#endif
