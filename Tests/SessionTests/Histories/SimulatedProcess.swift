import Keyberth
import KeyberthSystem

/// One process of a history. It runs one operation at a time, and stops before each call that leaves it, until the
/// history lets it take that step. Only one party ever runs, which is what makes the sharing safe.
final class SimulatedProcess: @unchecked Sendable {
    enum Call {
        case read, lock, write, journalWrite, commitWithWrite, otherChange, request, reply

        var isChange: Bool { [.write, .journalWrite, .commitWithWrite, .otherChange].contains(self) }
    }

    enum Fate {
        case succeeds, fails, timesOutYetApplies
        /// The call times out now, and takes effect at some later step.
        case appliesLate
    }

    let name: String
    var opened: (stores: Stores, manager: SessionManager)?
    var operation: Operation?
    /// The call that it waits to make, or nil if it is idle.
    private(set) var nextCall: Call?
    private(set) var isDead = false
    /// Whether the last step took effect.
    private(set) var didApply = false
    var lateWrite: (@Sendable () async throws -> Void)?
    /// Runs after a change has taken effect, before the process goes on.
    var afterChange: (@Sendable () async -> Void)?

    private var isInsideCall = false
    private var waiter: UnsafeContinuation<Fate, Never>?
    private var history: UnsafeContinuation<Void, Never>?

    init(name: String) { self.name = name }

    /// Runs `body` as far as its first call.
    func start(_ body: @escaping @Sendable () async -> Void) async {
        await withUnsafeContinuation { history in
            self.history = history
            Task {
                await body()
                self.nextCall = nil
                self.history.take()?.resume()
            }
        }
    }

    /// Lets it make its call, and run as far as the next.
    func step(_ fate: Fate) async {
        didApply = false
        await withUnsafeContinuation { history in
            self.history = history
            waiter.take()?.resume(returning: fate)
        }
    }

    /// From now on none of its calls takes effect. Its locks are freed as it unwinds.
    func kill() async {
        isDead = true
        if nextCall != nil { await step(.fails) }
        opened = nil
    }

    /// Each try is a step.
    func lock(_ name: String, of locks: any NamedLocks, waiting timeout: Duration) async throws -> (any HeldLock)? {
        while true {
            let held = try await perform(.lock) { try await locks.lock(name, waiting: .zero) }
            if held != nil || timeout == .zero { return held }
        }
    }

    func perform<Value>(_ call: Call, _ body: @escaping @Sendable () async throws -> Value) async throws -> Value {
        // A snapshot store consults the journal under its own lock. That is all one step.
        if isInsideCall { return try await body() }
        if isDead { throw CancellationError() }
        precondition(waiter == nil, "A process of a history makes one call at a time.")
        let fate = await withUnsafeContinuation { waiter in
            self.waiter = waiter
            nextCall = call
            history.take()?.resume()
        }
        if isDead { throw CancellationError() }
        if fate == .appliesLate { lateWrite = { _ = try await body() } }
        if fate == .fails { throw StoreError(call == .reply ? .timedOut : .unreachable, "An injected failure.") }
        if fate != .appliesLate {
            isInsideCall = true
            defer { isInsideCall = false }
            let value = try await body()
            didApply = true
            if call.isChange { await afterChange?() }
            if fate == .succeeds { return value }
        }
        throw StoreError(.timedOut, "An injected time-out.")
    }
}
