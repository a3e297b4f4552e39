import Dispatch
import Glibc
import Synchronization

/// Ends the command as SIGPIPE ends other tools, but only for standard output.
///
/// The signal itself stays ignored, because a socket to a database or a token server raises it too.
enum BrokenPipe {
    private static let wasIgnored: Atomic<Bool> = Atomic(false)

    static func ignoreSignal() {
        wasIgnored.store(Disposition(of: SIGPIPE).isIgnored, ordering: .relaxed)
        signal(SIGPIPE, SIG_IGN)
    }

    /// Dies of the signal. A caller that ignores it has asked for an exit code instead, and this then returns.
    static func endProcess() {
        guard !wasIgnored.load(ordering: .relaxed) else { return }
        signal(SIGPIPE, SIG_DFL)
        withSignalUnblocked(SIGPIPE) { _ = raise(SIGPIPE) }
    }

    /// For a command that may have nothing to print for days, and so would not notice by writing.
    static func endProcessWhenReaderGoes() {
        DispatchQueue(label: "keyberth.reader").async {
            guard StandardStream.output.waitUntilReaderIsGone() else { return }
            endProcess()
            _exit(ExitCode.failure.rawValue)
        }
    }
}
