import Glibc
import Synchronization

/// What the caller gave this process, which the command changes for its own needs and a program must get back.
struct InheritedState {
    private static let noted: Mutex<InheritedState?> = Mutex(nil)
    private static let core: __rlimit_resource_t = __rlimit_resource_t(RLIMIT_CORE.rawValue)

    private let dispositions: [Disposition] = (1...64).map(Disposition.init)
    private var mask: sigset_t = sigset_t()
    private var coreLimit: rlimit = rlimit()

    private init() {
        pthread_sigmask(SIG_BLOCK, nil, &mask)
        getrlimit(Self.core, &coreLimit)
    }

    /// Call it on the main thread, before anything is changed.
    static func note() { noted.withLock { $0 = InheritedState() } }

    /// It leaves the hard limit, which only root could raise again.
    static func forbidCoreDumps() {
        var limit: rlimit = rlimit()
        getrlimit(core, &limit)
        limit.rlim_cur = 0
        setrlimit(core, &limit)
    }

    /// Runs `body` with everything as it was inherited. The signal mask is this thread's, which an exec passes on.
    static func restored<Value>(during body: () -> Value) -> Value {
        let own: InheritedState = InheritedState()
        noted.withLock { $0 }?.apply()
        defer { own.apply() }
        return body()
    }

    private func apply() {
        var (mask, limit): (sigset_t, rlimit) = (mask, coreLimit)
        for disposition in dispositions { disposition.restore() }
        pthread_sigmask(SIG_SETMASK, &mask, nil)
        setrlimit(Self.core, &limit)
    }
}
