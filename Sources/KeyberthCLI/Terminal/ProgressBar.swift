import Glibc
import Keyberth
import KeyberthSystem
import Synchronization

/// Shows progress as one line that is redrawn, if standard error is a terminal that can do that. A log gets none.
final class ProgressBar: Sendable {
    private static let widestBar: Int = 25

    private let title: String
    private let isShown: Bool = Console.isTerminal(2) && processVariable("TERM") != "dumb"
    private let shownPercent: Mutex<Int?> = Mutex(nil)

    init(_ title: String) { self.title = title }

    @Sendable func show(_ progress: WorkProgress) {
        guard isShown else { return }
        let percent: Int = progress.total > 0 ? min(100, max(0, progress.completed * 100 / progress.total)) : 100
        shownPercent.withLock { shown in
            // A job in the background would draw over whatever the user is typing.
            guard shown != percent, Terminal.isForeground(2) else { return }
            shown = percent
            Console.writeToErrors("\r\(line(for: progress, percent: percent))\u{1B}[K")
        }
    }

    /// Ends the line, so that what follows starts on its own.
    func finish() {
        if shownPercent.withLock({ $0.take() }) != nil { Console.writeToErrors("\n") }
    }

    /// A line that wraps could not be redrawn.
    private func line(for progress: WorkProgress, percent: Int) -> Substring {
        var size: winsize = winsize()
        let columns: Int = ioctl(2, UInt(TIOCGWINSZ), &size) == 0 && size.ws_col > 0 ? Int(size.ws_col) : 80
        let count: String = "\(progress.completed)/\(progress.total)"
        let width: Int = max(0, min(Self.widestBar, columns - title.count - count.count - 5))
        let done: Int = percent * width / 100
        let bar: String = String(repeating: "#", count: done) + String(repeating: "-", count: width - done)
        return "\(title) [\(bar)] \(count)".prefix(columns - 1)
    }
}
