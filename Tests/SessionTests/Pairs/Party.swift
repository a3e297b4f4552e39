import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Synchronization

@testable import Keyberth
@testable import KeyberthSealing

/// One process of a pair, with connections, caches and locks of its own. It can be stopped at a chosen event, as by
/// SIGSTOP, and then be continued or killed.
final class Party: Sendable {
    private struct State {
        /// The events that are still to come before it stops, in order. Nil if it is not to stop.
        var awaited: [String]?
        var isDead = false
        var hasWaited = false
    }

    /// Stands for any event but a read.
    static let anyEvent = "event"

    private let state = Mutex(State())

    var isStopped: Bool { state.withLock { $0.awaited == [] } }
    /// Whether it has had to wait for a lock of another process.
    var hasWaited: Bool { state.withLock { $0.hasWaited } }

    /// The real backends, with each call to their storage passing through this process.
    var plugins: [StorePlugin] {
        Backend.plugins.map { plugin in
            guard ["vault", "postgres"].contains(plugin.name), case .secrets(let open) = plugin.factory else {
                return plugin
            }
            var watched = StorePlugin(name: plugin.name) { context in
                let base = try await (open(context) as! SealedStore).storage
                let storage: any SealedStorage =
                    plugin.isShared ? PartyDatabase(party: self, base: base) : PartyVault(party: self, base: base)
                return try await SealedStore(storage: storage, context: context, isShared: plugin.isShared)
            }
            watched.isShared = plugin.isShared
            return watched
        }
    }

    func stop(after events: [String]) { state.withLock { $0.awaited = events } }
    func resume() { state.withLock { $0.awaited = nil } }
    /// None of its calls takes effect any more. Its locks are freed as it unwinds.
    func kill() { state.withLock { ($0.isDead, $0.awaited) = (true, nil) } }
    fileprivate func noteWait() { state.withLock { $0.hasWaited = true } }

    func note(_ event: String) {
        state.withLock { if [event, Self.anyEvent].contains($0.awaited?.first) { $0.awaited?.removeFirst() } }
    }

    func pass(_ event: String? = nil) async throws {
        if let event { note(event) }
        if isStopped { try await waitUntil("the process to be continued") { !isStopped } }
        if state.withLock({ $0.isDead }) { throw CancellationError() }
    }
}

private protocol PartyStorage: ForwardingStorage, EventStorage, NamedLocks {
    var party: Party { get }
}

extension PartyStorage {
    func watch<Value>(_ call: StorageCall, _ body: () async throws -> Value) async throws -> Value {
        let isRead = call == .header || call == .rows
        try await party.pass(isRead ? nil : "before \(call)")
        let value = try await body()
        if !isRead { try await party.pass("after \(call)") }
        return value
    }

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        try await party.pass()
        if let held = try await base.locks.lock(name, waiting: .zero) { return held }
        // A writer waits for a migration by trying its lock again and again.
        if timeout > .zero || name == MigrationFence.lockName { party.noteWait() }
        return try await base.locks.lock(name, waiting: timeout)
    }
}

private struct PartyVault: PartyStorage, VersionedStorage, DrainableLocks {
    let party: Party
    let base: any SealedStorage

    var locks: any NamedLocks { self }

    func forward<Value>(_ call: StorageCall, _ body: () async throws -> Value) async throws -> Value {
        try await watch(call, body)
    }

    func waitForHolders(timeout: Duration) async throws -> Bool {
        let locks = base.locks as! any DrainableLocks
        try await party.pass("frozen")
        if try await locks.waitForHolders(timeout: .zero) { return true }
        party.noteWait()
        return try await locks.waitForHolders(timeout: timeout)
    }
}

private struct PartyDatabase: PartyStorage, RelocatableStorage {
    let party: Party
    let base: any SealedStorage

    var locks: any NamedLocks { self }

    func forward<Value>(_ call: StorageCall, _ body: () async throws -> Value) async throws -> Value {
        try await watch(call, body)
    }
}
