#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit
import Synchronization

/// What one connection has heard from the provider, and the items that nothing it heard has put in doubt.
final class ProviderEvents: Sendable {
    /// An item that had no duplicate, and the version of the value it held.
    struct Known: Sendable {
        let item: KeyringItem
        let version: SecretVersion
    }

    private struct State {
        var owner: String?
        var isOver: Bool = false
        var signalCount: Int = 0
        var collectionChanges: Int = 0
        var walletClosings: Int = 0
        var known: [SecretID: Known] = [:]
        /// Items that were made or changed, and so may be duplicates of known ones.
        var suspects: Set<String> = []
        var prompts: [String: Promise<BusValue>] = [:]

        mutating func forgetAll() {
            known = [:]
            suspects = []
        }

        /// Forgets what the signal puts in doubt. One that is not understood puts everything in doubt.
        mutating func doubt(_ signal: BusSignal) {
            var path: String?
            if ["ItemCreated", "ItemChanged", "ItemDeleted"].contains(signal.member) {
                path = try? signal.body[0].objectPath()
            } else if signal.member == "PropertiesChanged", let interface = try? signal.body[0].text() {
                if interface == Service.item { path = signal.path }
                let names: Set<String> = Set((try? signal.body[1].entries())?.keys.map { $0 } ?? [])
                if interface == Service.collection, !names.isEmpty, names.isSubset(of: ["Items", "Modified"]) {
                    return
                }
            }
            // Beyond a few suspects, searching afresh is cheaper than examining them.
            guard let path, !known.isEmpty, suspects.count < 4 else { return forgetAll() }
            for id in known.filter({ $0.value.item.path == path }).keys { known[id] = nil }
            if signal.member == "ItemDeleted" { suspects.remove(path) } else { suspects.insert(path) }
        }
    }

    private static let capacity: Int = 2048
    /// Signals of KWallet's own interface that tell nothing which its Secret Service does not.
    private static let noise: Set<String> = ["walletListDirty", "folderListUpdated", "walletAsyncOpened"]

    private let state: Mutex<State> = Mutex(State())
    private let changes: Broadcast<Void>

    init(announcingTo changes: Broadcast<Void>) { self.changes = changes }

    /// Rises with each signal from the provider.
    var signalCount: Int { state.withLock { $0.signalCount } }
    /// Rises when a collection comes or goes.
    var collectionChanges: Int { state.withLock { $0.collectionChanges } }
    /// Rises when KWallet closes a wallet, which voids its handle.
    var walletClosings: Int { state.withLock { $0.walletClosings } }
    /// Whether the provider or the bus has gone.
    var isOver: Bool { state.withLock { $0.isOver } }

    func listen(to owner: String) { state.withLock { $0.owner = owner } }

    /// What is known of a secret. It holds only once the items at the paths `suspects` prove to be other secrets.
    func recall(_ id: SecretID) -> (known: Known, suspects: [String], signalCount: Int)? {
        state.withLock { state in state.known[id].map { ($0, Array(state.suspects), state.signalCount) } }
    }

    /// Forgets the secrets that the suspects, as they were at that count of signals, are duplicates of.
    func clear(suspects: [KeyringItem], asOf signalCount: Int) {
        let ids: [SecretID] = suspects.compactMap(\.id)
        state.withLock { state in
            for id in ids { state.known[id] = nil }
            if state.signalCount == signalCount { state.suspects = [] }
        }
    }

    func forgetAll() { state.withLock { $0.forgetAll() } }

    /// Remembers an item, unless the provider has announced any change since that count of signals.
    func remember(_ known: Known?, as id: SecretID, since signalCount: Int) {
        state.withLock { state in
            if state.known.count >= Self.capacity { state.forgetAll() }
            state.known[id] = state.signalCount == signalCount ? known : nil
        }
    }

    /// Has the arguments of a prompt's `Completed` signal go to `promise`, or to nobody if it is nil.
    func expectCompletion(of prompt: String, _ promise: Promise<BusValue>?) {
        state.withLock { $0.prompts[prompt] = promise }
    }

    func hear(_ event: BusEvent) {
        guard case .signal(let signal) = event else { return end() }
        guard let owner = state.withLock({ $0.owner }) else { return }
        if signal.isOwnerChange(of: Service.busName), (try? signal.body[2].text()) != owner { return end() }
        guard signal.sender == owner, !Self.noise.contains(signal.member) else { return }
        let prompt: Promise<BusValue>? = state.withLock { state in
            state.signalCount += 1
            if ["CollectionCreated", "CollectionDeleted"].contains(signal.member) { state.collectionChanges += 1 }
            if signal.member == "walletClosed" { state.walletClosings += 1 }
            state.doubt(signal)
            return signal.member == "Completed" ? state.prompts[signal.path] : nil
        }
        prompt?.settle(.success(signal.body))
        changes.send(())
    }

    private func end() {
        let prompts: [Promise<BusValue>] = state.withLock { state in
            state.isOver = true
            return Array(state.prompts.values)
        }
        for prompt in prompts { prompt.settle(.failure(BusError.disconnected)) }
        changes.send(())
    }
}
#endif
