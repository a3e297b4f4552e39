import Glibc
import KeyberthSystem
import Synchronization

/// Turns the signals that stop or end a process into bytes in a pipe, so that a prompt can tidy up before it obeys.
final class SignalTrap {
    private static let numbers: [Int32] = [
        SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGALRM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT,
    ]
    private static let writeEnd: Atomic<Int32> = Atomic(-1)
    /// Never closed: a handler on another thread may be about to write to it.
    private static let readEnd: Int32 = {
        var ends: [Int32] = [-1, -1]
        guard pipe(&ends) == 0 else { return -1 }
        for end in ends {
            _ = fcntl(end, F_SETFD, FD_CLOEXEC)
            _ = fcntl(end, F_SETFL, O_NONBLOCK)
        }
        writeEnd.store(ends[1], ordering: .releasing)
        return ends[0]
    }()

    /// Readable once a signal has come.
    let descriptor: Int32 = SignalTrap.readEnd
    private var earlier: [Disposition] = []

    init() throws {
        guard descriptor >= 0 else { throw SystemError(errno: EMFILE, "make a pipe") }
        // What the caller has had ignored, as nohup does, stays so.
        earlier = Self.numbers.map(Disposition.init).filter { !$0.isIgnored || $0.number == SIGCONT }
        for disposition in earlier {
            signal(disposition.number) { number in
                let saved: Int32 = errno
                var byte: UInt8 = UInt8(truncatingIfNeeded: number)
                _ = write(SignalTrap.writeEnd.load(ordering: .acquiring), &byte, 1)
                errno = saved
            }
        }
    }

    /// The next signal that has come, if any has.
    func next() -> Int32? {
        var byte: UInt8 = 0
        return read(descriptor, &byte, 1) == 1 ? Int32(byte) : nil
    }

    /// Gives the signals back, and lets `taken` and any others that have come have their usual effect.
    func release(obeying taken: Int32?) {
        for disposition in earlier { disposition.restore() }
        var numbers: [Int32] = taken.map { [$0] } ?? []
        while let number = next() { if !numbers.contains(number) { numbers.append(number) } }
        for number in numbers where number != SIGCONT { withSignalUnblocked(number) { _ = raise(number) } }
    }
}
