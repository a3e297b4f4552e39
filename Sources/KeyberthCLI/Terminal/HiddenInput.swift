import Glibc
import Keyberth
import KeyberthSystem

/// Reads what is typed or pasted on a terminal, whole and without showing it.
///
/// A line's end does not show that a paste is over. So reading goes on until the terminal has been quiet for a moment.
struct HiddenInput {
    private enum Event {
        case bytes, quiet, hangUp
        case signal(Int32)
    }

    /// Longer than the gaps in a paste over a slow link, and short enough to wait for after each password.
    private static let shortestQuiet: Duration = .milliseconds(600)
    private static let longestQuiet: Duration = .seconds(5)
    /// The terminal's own line editor drops whatever is typed past this many bytes.
    private static let longestLine: Int = 4095

    let terminal: Terminal
    let subject: String
    let limit: Int

    func read(prompt: String) throws -> (text: Secret, lines: Int) {
        while true {
            try terminal.waitForForeground()
            let trap: SignalTrap = try SignalTrap()
            var signal: Int32?
            let result: Result<(text: Secret, lines: Int)?, any Error> = Result {
                try ask(prompt, trap: trap, interruption: &signal)
            }
            terminal.restore()
            trap.release(obeying: signal)
            if let typed = try result.get() { return typed }
            // After a stop it starts over, as a terminal's own editor does. Part of the text may have gone to the shell.
            guard signal == SIGTSTP || signal == SIGCONT else { throw usageError("The prompt was interrupted.") }
        }
    }

    /// Nil if a signal came first, which is then in `interruption`.
    private func ask(_ prompt: String, trap: SignalTrap, interruption: inout Int32?) throws -> (
        text: Secret, lines: Int
    )? {
        let isAlreadyCut: Bool = try terminal.hide() >= Self.longestLine
        terminal.show(prompt)
        let text: TypedText = TypedText(keys: terminal.keys, limit: limit)
        var quiet: Duration = Self.shortestQuiet
        var hasHinted: Bool = false
        while true {
            let (mayBeComplete, since): (Bool, SuspendingClock.Instant) = (text.mayBeComplete, .now)
            let isWaiting: Bool = mayBeComplete || (text.awaitsMoreLines && !hasHinted)
            switch try wait(for: isWaiting ? quiet : nil, trap: trap, taking: text.take) {
            case .bytes:
                // A paste that has paused once may pause for longer.
                if mayBeComplete { quiet = min(max(quiet, (.now - since) * 4), Self.longestQuiet) }
            case .quiet where mayBeComplete:
                try checkWhole(text, isAlreadyCut: isAlreadyCut)
                return (text.secret, text.lineCount)
            case .quiet:
                terminal.show("(waiting for the rest; Ctrl-D ends it) ")
                hasHinted = true
            case .hangUp: throw usageError("The terminal closed before the \(subject) was whole. Nothing was changed.")
            case .signal(SIGCONT) where terminal.isStillHidden: continue
            case .signal(let number):
                interruption = number
                if number != SIGCONT { try discardRestOfPaste() }
                return nil
            }
        }
    }

    private func checkWhole(_ text: TypedText, isAlreadyCut: Bool) throws {
        if text.isOverLimit || text.secret.count > limit {
            throw StoreError(.tooLarge, "The \(subject) is over the limit of \(describeSize(limit)).")
        }
        guard isAlreadyCut || text.isCutShort else { return }
        throw usageError(
            "The terminal did not pass on the whole \(subject), so nothing was changed. Send it from a file or a pipe.")
    }

    private func discardRestOfPaste() throws {
        let deadline: Deadline = Deadline(after: Self.longestQuiet)
        while !deadline.hasPassed, case .bytes = try wait(for: .milliseconds(150), trap: nil, taking: { _ in }) {}
    }

    private func wait(for time: Duration?, trap: SignalTrap?, taking take: (UInt8) -> Void) throws -> Event {
        var requests: [pollfd] = [terminal.descriptor, trap?.descriptor ?? -1].map {
            pollfd(fd: $0, events: Int16(POLLIN), revents: 0)
        }
        let milliseconds: Int32 = time.map { Int32($0 / .milliseconds(1)) } ?? -1
        let ready: Int32 = try systemCall("wait for the terminal") { poll(&requests, 2, milliseconds) }
        if let number = trap?.next() { return .signal(number) }
        // The signal that tells of a stop can come later than this thread wakes.
        if !terminal.isStillHidden, requests[0].revents & Int16(POLLHUP) == 0 { return .signal(SIGCONT) }
        guard ready > 0 else { return .quiet }
        var buffer: [UInt8] = [UInt8](repeating: 0, count: 4096)
        defer { Secret.wipe(&buffer) }
        let count: Int = Glibc.read(terminal.descriptor, &buffer, 4096)
        if count < 0 { return errno == EAGAIN || errno == EINTR ? .bytes : .hangUp }
        if count == 0, requests[0].revents & Int16(POLLHUP | POLLERR) != 0 { return .hangUp }
        for index in 0..<count { take(buffer[index]) }
        return .bytes
    }
}
