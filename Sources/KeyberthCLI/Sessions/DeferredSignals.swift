import Dispatch
import Glibc
import KeyberthSystem
import Synchronization

/// Puts off the signals that would end the process, while something must not be cut short.
enum DeferredSignals {
    private static let numbers: [Int32] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM]
    /// A handler may only touch atomics and write to a pipe.
    private static let first: Atomic<Int32> = Atomic(0)
    private static let firstAt: Atomic<Int> = Atomic(0)
    private static let pipeEnd: Atomic<Int32> = Atomic(-1)
    private static let repeatsAreFatal: Atomic<Bool> = Atomic(true)

    /// Calls `react` with the first such signal. A second ends the process at once, unless it `ignoresRepeats`.
    static func begin(ignoringRepeats ignoresRepeats: Bool = false, _ react: @escaping @Sendable (Int32) -> Void) throws
    {
        var ends: [Int32] = [-1, -1]
        try systemCall("make a pipe") {
            socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends)
        }
        let readingEnd: OpenFile = OpenFile(owning: ends[0], path: "a pipe")
        pipeEnd.store(ends[1], ordering: .releasing)
        repeatsAreFatal.store(!ignoresRepeats, ordering: .releasing)
        _ = (first.load(ordering: .acquiring), firstAt.load(ordering: .acquiring))
        DispatchQueue(label: "keyberth.signals").async {
            if let byte = try? readingEnd.read(upTo: 1).first { react(Int32(byte)) }
        }
        // One that the caller has turned off, as nohup does, stays off.
        for number in numbers where !Disposition(of: number).isIgnored {
            signal(number) { DeferredSignals.receive($0) }
        }
    }

    /// Lets signals take effect again. If one has come meanwhile, the process ends by it now.
    static func end() {
        for number in numbers where !Disposition(of: number).isIgnored { signal(number, SIG_DFL) }
        if case let number = first.load(ordering: .acquiring), number != 0 { die(by: number) }
    }

    private static func receive(_ number: Int32) {
        var time: timespec = timespec()
        clock_gettime(CLOCK_MONOTONIC, &time)
        let now: Int = time.tv_sec * 1000 + time.tv_nsec / 1_000_000
        _ = firstAt.compareExchange(expected: 0, desired: now, ordering: .acquiringAndReleasing)
        let (isFirst, earlier): (Bool, Int32) = first.compareExchange(
            expected: 0, desired: number, ordering: .acquiringAndReleasing)
        guard isFirst else {
            // One stop can arrive twice: `timeout` signals its child and then the group, and systemd may add SIGHUP.
            let isEcho: Bool =
                (number == earlier || number == SIGHUP || earlier == SIGHUP)
                && now - firstAt.load(ordering: .acquiring) < 50
            if !isEcho, repeatsAreFatal.load(ordering: .acquiring) { die(by: number) }
            return
        }
        var byte: UInt8 = UInt8(number)
        _ = write(pipeEnd.load(ordering: .acquiring), &byte, 1)
    }

    private static func die(by number: Int32) -> Never {
        var only: sigset_t = sigset_t()
        sigaddset(&only, number)
        signal(number, SIG_DFL)
        pthread_sigmask(SIG_UNBLOCK, &only, nil)
        raise(number)
        // The first process of a container is not ended by its own signal.
        _exit(128 + number)
    }
}
