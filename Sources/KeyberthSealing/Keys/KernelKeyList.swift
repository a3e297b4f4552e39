#if Sodium
import Keyberth
import KeyberthPluginKit

/// The numbers of the keys that unlocks have left in the kernel, kept in the spare words of the lock flag's file.
///
/// A key's name finds it only in the same keyring, and for the same path. Its number also finds it from another user
/// namespace or mount point, and tells a process that may not use the kernel keyring that there is one.
struct KernelKeyList {
    private static let capacity: Int = 16

    private let file: OpenFile?
    private let folder: FileStatus.Identity?
    /// When the last key was added, then one word for each key: its tag and its number.
    private var words: [UInt64]

    init(_ record: LockRecord) throws {
        file = record.file
        folder = try file.flatMap { try FileStatus.of(Folder.parent(of: $0.path), followingLinks: true) }?.identity
        words = try file?.words(from: LockRecord.firstSpareWord, count: Self.capacity + 1) ?? []
        words += repeatElement(0, count: Self.capacity + 1 - words.count)
    }

    /// Whether the keys may have been added since the machine started. A reboot takes them all.
    var isFromThisBoot: Bool { Boot.includes(Int128(words[0])) }

    func serials(of tier: KeyTier) -> [Int32] {
        words.dropFirst().filter { $0 != 0 && $0 >> 32 == tag(tier) }.map { Int32(truncatingIfNeeded: $0) }
    }

    mutating func add(_ serial: Int32, of tier: KeyTier) {
        let word: UInt64 = word(serial, tier)
        let others: [UInt64] = isFromThisBoot ? words.dropFirst().filter { $0 != word } : []
        words =
            [UInt64(clamping: Boot.now), word]
            + (others + repeatElement(0, count: Self.capacity)).prefix(Self.capacity - 1)
    }

    mutating func remove(_ serial: Int32, of tier: KeyTier) {
        let word: UInt64 = word(serial, tier)
        words = [words[0]] + words.dropFirst().filter { $0 != word }
        words += repeatElement(0, count: Self.capacity + 1 - words.count)
    }

    /// The counts of locks void the keys whether or not this succeeds.
    func save() { try? file?.write(words: words, from: LockRecord.firstSpareWord) }

    private func word(_ serial: Int32, _ tier: KeyTier) -> UInt64 {
        tag(tier) << 32 | UInt64(UInt32(bitPattern: serial))
    }

    /// A copy of the folder has the list too, but locking the copy must leave the original alone.
    private func tag(_ tier: KeyTier) -> UInt64 {
        stableHash("\(folder?.device ?? 0) \(folder?.inode ?? 0) \(tier)") >> 32
    }
}
#endif
