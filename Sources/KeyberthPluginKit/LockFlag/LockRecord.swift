package import Keyberth
package import KeyberthSystem

/// The words of a lock flag's file, as of one moment.
package struct LockRecord: Sendable {
    private enum Word {
        /// The boot identifier of whoever set it, with the state in place of its lowest byte.
        static let state: Int = 0
        static let locks: Int = 1
        static let fullLocks: Int = 2
        static let changes: Int = 3
        /// The latest boot identifier in `state`, the one before it, and when the state was set.
        static let note: Int = 4
        static let count: Int = 7
    }

    /// The index of the first word that is the store's own to use.
    package static let firstSpareWord: Int = 8
    static let fileSize: Int = 256

    private static let states: [LockState] = [.unlocked, .locked, .beforeFirstUnlock]

    /// Nil if there is no file yet.
    package let file: OpenFile?
    let words: [UInt64]

    init(_ file: OpenFile? = nil, words: [UInt64] = []) {
        self.file = file
        self.words = words
    }

    init(_ file: OpenFile) throws { self.init(file, words: try file.words(from: 0, count: Word.count)) }

    package var counts: LockFlag.Counts { LockFlag.Counts(locks: self[Word.locks], fullLocks: self[Word.fullLocks]) }
    var changes: UInt64 { self[Word.changes] }
    var isWhole: Bool { words.count > Word.changes }

    func state() throws -> LockState { Self.states[try level()] }

    /// Moves to `state`, except that plain locking never lifts a full lock.
    package func set(_ state: LockState) throws {
        guard let file else { return }
        let wanted: Int = Self.states.firstIndex(of: state) ?? 0
        let level: Int = state == .unlocked ? 0 : max(wanted, try level())
        // Release 1.0.0 goes by the identifier alone, so one that is better than ours stays.
        let keepsBoot: Bool = try Boot.identifier == Boot.hidden && boot != 0 && isFromThisBoot()
        let newBoot: UInt64 = keepsBoot ? boot : Boot.identifier & ~0xFF
        // A count that only went up could come round to the same value after an older file is put back.
        if state != .unlocked { try file.write(words: [.random(in: 1 ... .max)], from: Word.locks) }
        if state == .beforeFirstUnlock { try file.write(words: [.random(in: 1 ... .max)], from: Word.fullLocks) }
        try file.write(words: [newBoot, boot, UInt64(clamping: Boot.now)], from: Word.note)
        try file.write(words: [newBoot | UInt64(level)], from: Word.state)
        try file.write(words: [.random(in: 1 ... .max)], from: Word.changes)
    }

    private subscript(index: Int) -> UInt64 { index < words.count ? words[index] : 0 }

    private var boot: UInt64 { self[Word.state] & ~0xFF }

    private func level() throws -> Int {
        let level: Int = min(Int(self[Word.state] & 0xFF), 2)
        return try level > 0 && isFromThisBoot() ? level : 0
    }

    /// A sandbox may hide the boot identifier or show one of its own. The time of setting then decides.
    private func isFromThisBoot() throws -> Bool {
        let (own, hidden): (UInt64, UInt64) = (Boot.identifier & ~0xFF, Boot.hidden & ~0xFF)
        if boot == own, own != hidden { return true }
        if own == hidden || boot == hidden {
            return try file.map { Boot.includes(try $0.status().modifiedAt) } ?? false
        }
        return [self[Word.note], self[Word.note + 1]].contains(boot) && Boot.includes(Int128(self[Word.note + 2]))
    }
}
