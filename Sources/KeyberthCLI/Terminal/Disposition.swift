import Glibc

/// What the process does on one signal, kept so that it can be put back.
struct Disposition {
    let number: Int32
    private var action: sigaction = sigaction()

    init(of number: Int32) {
        self.number = number
        sigaction(number, nil, &action)
    }

    var isIgnored: Bool {
        unsafeBitCast(action.__sigaction_handler.sa_handler, to: Int.self) == unsafeBitCast(SIG_IGN, to: Int.self)
    }

    func restore() {
        var action: sigaction = action
        sigaction(number, &action, nil)
    }
}

/// Runs `body` with the signal able to reach this thread. The threads that run Swift's tasks block nearly all.
func withSignalUnblocked<Value>(_ number: Int32, _ body: () throws -> Value) rethrows -> Value {
    var (wanted, old): (sigset_t, sigset_t) = (sigset_t(), sigset_t())
    sigemptyset(&wanted)
    sigaddset(&wanted, number)
    pthread_sigmask(SIG_UNBLOCK, &wanted, &old)
    defer { pthread_sigmask(SIG_SETMASK, &old, nil) }
    return try body()
}
