#if Sodium
import Dispatch
import Keyberth
import KeyberthPluginKit
import Synchronization

/// The last answers to "which key opens this?", so that a run of reads does not ask the kernel each time.
///
/// It holds keys of classes C and D, and refusals, but never a key of class A or B. An answer stands only while no
/// process has locked or unlocked the store, and all are wiped after a tenth of a second.
final class RecentKeys: Sendable {
    private struct Answer {
        let epoch: Int64
        let slot: Int
        let key: ReadOutcome<Secret>
    }

    private struct State {
        var answers: [Answer] = []
        /// The flag's count of changes from before the answers were found.
        var changes: UInt64 = 0
        var isWipeDue: Bool = false
    }

    private static let wiper: DispatchQueue = DispatchQueue(label: "keyberth.wiper")

    private let flag: LockFlag
    private let state: Mutex<State> = Mutex(State())

    init(flag: LockFlag) { self.flag = flag }

    func key(for row: OpenRow) throws -> ReadOutcome<Secret>? {
        let (changes, epoch, slot): (UInt64, Int64, Int) = (try flag.changes(), row.keyset.epoch, row.keySlot)
        return state.withLock { state in
            guard state.changes == changes else { return nil }
            return state.answers.firstIndex { $0.epoch == epoch && $0.slot == slot }.map { state.answers[$0].key }
        }
    }

    func key(for row: OpenRow, orFetch fetch: () async throws -> ReadOutcome<Secret>) async throws -> ReadOutcome<
        Secret
    > {
        if let known = try key(for: row) { return known }
        let changes: UInt64 = try flag.changes()
        let key: ReadOutcome<Secret> = try await fetch()
        if case .value = key, row.details.protection.tier == .unlocked { return key }
        let answer: Answer = Answer(epoch: row.keyset.epoch, slot: row.keySlot, key: key)
        let mustSchedule: Bool = state.withLock { state in
            if state.changes != changes { state.answers = [] }
            state.changes = changes
            state.answers.append(answer)
            defer { state.isWipeDue = true }
            return !state.isWipeDue
        }
        if mustSchedule {
            Self.wiper.asyncAfter(deadline: .now() + .milliseconds(100)) { [weak self] in
                self?.state.withLock { $0 = State() }
            }
        }
        return key
    }
}

extension OpenRow {
    /// Equal for rows of one epoch that the same key opens.
    fileprivate var keySlot: Int { Int(details.protection.letter) << 1 | (details.thisDeviceOnly ? 1 : 0) }
}
#endif
