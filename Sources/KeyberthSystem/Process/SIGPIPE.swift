import Glibc

/// Runs `work` so that a write to a closed pipe or socket fails with `EPIPE`, and does not end the app.
/// TLS libraries and libtss2 write in a way that raises the signal.
func withoutSIGPIPE<Value>(_ work: () throws -> Value) rethrows -> Value {
    var (pipe, before): (sigset_t, sigset_t) = (sigset_t(), sigset_t())
    sigaddset(&pipe, SIGPIPE)
    pthread_sigmask(SIG_BLOCK, &pipe, &before)
    defer {
        var atOnce: timespec = timespec()
        if sigismember(&before, SIGPIPE) == 0 {
            sigtimedwait(&pipe, nil, &atOnce)
            pthread_sigmask(SIG_UNBLOCK, &pipe, nil)
        }
    }
    return try work()
}
