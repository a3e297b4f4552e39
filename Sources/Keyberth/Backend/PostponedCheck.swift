import Synchronization

/// The check of an edited configuration, where it has to wait until the store is unlocked or recovered.
///
/// Another process can unlock the store at any time, so every read and write tries the check until it has an answer.
final class PostponedCheck: Sendable {
    enum Outcome {
        case passed
        /// It must wait still. Until then, calls are refused with the error, if there is one.
        case waiting(StoreError?)
    }

    /// It is given the passphrase of an unlock, to ask the former store with.
    typealias Check = @Sendable (_ passphrase: Secret?) async throws -> Outcome

    /// The check reads the store too.
    @TaskLocal private static var isRunning: Bool = false

    private let check: Mutex<Check?> = Mutex(nil)
    private let offered: Mutex<Secret?> = Mutex(nil)
    private let hasCheck: Atomic<Bool> = Atomic(false)

    var isPending: Bool { hasCheck.load(ordering: .acquiring) }

    func set(_ new: Check?) {
        check.withLock {
            $0 = new
            hasCheck.store(new != nil, ordering: .releasing)
        }
    }

    /// Runs an unlock or a recovery, and then the check. Other calls may get to the check first, so all have the passphrase.
    func run<Value>(offering passphrase: Secret?, after opening: () async throws -> Value) async throws -> Value {
        guard isPending else { return try await opening() }
        offered.withLock { $0 = passphrase }
        defer { offered.withLock { $0 = nil } }
        let value: Value = try await opening()
        try await run()
        return value
    }

    /// Throws if the store is not the one in use, or may not be.
    func run() async throws {
        guard isPending, !Self.isRunning, let pending = check.withLock({ $0 }) else { return }
        let outcome: Outcome
        do {
            outcome = try await Self.$isRunning.withValue(true) { try await pending(offered.withLock { $0 }) }
        } catch let refusal as StoreError where refusal.code == .configuration {
            // A later try may lack the passphrase, or find the former store gone.
            set { _ in throw refusal }
            throw refusal
        }
        switch outcome {
        case .passed: set(nil)
        case .waiting(let obstacle): if let obstacle { throw obstacle }
        }
    }
}
