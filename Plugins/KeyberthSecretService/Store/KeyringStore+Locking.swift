#if SecretService
import Keyberth
import KeyberthPluginKit

/// Two locks apply: the provider's, which closes everything, and Keyberth's advisory flag, which closes A and B.
extension KeyringStore: LockableStore, SignallingStore {
    /// How long a person has to answer the keyring's dialog, unless the configured time-out is longer.
    private static let promptTimeout: Duration = .seconds(120)

    /// The state while the collection is locked. A provider does not tell whether it was ever unlocked.
    var stateWhileClosed: LockState { (try? flag.state()) == .beforeFirstUnlock ? .beforeFirstUnlock : .locked }

    /// Whether the flag lets an item be read. Class C follows the collection alone.
    func allowsUse(of protection: Protection) throws -> Bool {
        try protection == .afterFirstUnlock || flag.state() == .unlocked
    }

    func lockState() async throws -> LockState {
        if try await withItems({ try await $0.keyring.isLocked() }) { return stateWhileClosed }
        return try flag.state() == .unlocked ? .unlocked : .locked
    }

    func lock() async throws { try flag.set(.locked) }

    func lockAll() async throws {
        try flag.set(.beforeFirstUnlock)
        try await withItems { if try await !$0.keyring.isLocked() { try await $0.keyring.lock() } }
    }

    @discardableResult
    func unlock(_ request: UnlockRequest) async throws -> UnlockReach {
        try flag.set(.unlocked)
        try await withItems(within: request.allowsPrompt ? max(context.timeout, Self.promptTimeout) : nil) { items in
            let keyring: Keyring = items.keyring
            if request.allowsPrompt {
                if try await keyring.isLocked() { try await keyring.unlock([keyring.collection.path]) }
                // KeePassXC can be set to keep each item locked until its user lets this program have it.
                let withheld: [KeyringItem] = try await (items.own() + pendingKey.items(in: keyring)).filter(\.isLocked)
                if !withheld.isEmpty { try await keyring.unlock(withheld.map(\.path)) }
            }
            try await keyring.requireUnlocked()
            _ = try await finishPending(in: items)
            try await checkPendingKey(in: keyring)
        }
        return .allProcesses
    }

    func changeSignals() async throws -> ChangeSignals {
        let announcements: AsyncStream<Void> = provider.changes.listen()
        let announced: ChangeSignals = ChangeSignals { await announcements.first { _ in true } }
        return ChangeSignals.merging([try flag.signals(), announced, unannouncedChanges()])
    }

    /// Some unlocks send no signal, and nothing tells of a bus that has come back. The first look always yields.
    private func unannouncedChanges() -> ChangeSignals {
        ChangeSignals(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let task: Task<Void, any Error> = Task {
                var last: [LockState?] = []
                while true {
                    let state: LockState? = try? await lockState()
                    if [state] != last { continuation.yield() }
                    last = [state]
                    try await Task.sleep(for: .milliseconds(500))
                }
            }
            continuation.onTermination = { _ in task.cancel() }
        }
    }
}
#endif
