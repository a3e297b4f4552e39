import Glibc
import Keyberth
import KeyberthSystem

/// A terminal that a secret is typed on.
final class Terminal {
    private let input: OpenFile
    private let output: OpenFile?
    /// The settings as they were before the first prompt.
    private var original: termios?
    private var hidden: termios = termios()

    /// Whether the terminal may be sent escape sequences.
    private let marksPastes: Bool = processVariable("TERM").map { $0 != "dumb" } ?? false

    /// Nil if `file` is no terminal.
    init?(_ file: OpenFile) {
        guard Console.isTerminal(file.descriptor) else { return nil }
        input = file
        var name: [CChar] = [CChar](repeating: 0, count: 256)
        if fcntl(file.descriptor, F_GETFL) & O_ACCMODE == O_RDWR {
            output = file
        } else if ttyname_r(file.descriptor, &name, name.count) == 0,
            case let descriptor = open(name, O_WRONLY | O_NOCTTY | O_CLOEXEC), descriptor >= 0
        {
            output = OpenFile(owning: descriptor, path: "the terminal")
        } else {
            output = try? OpenFile.standard(2)
        }
    }

    static var standardInput: Terminal? { (try? OpenFile.standard(0)).flatMap(Terminal.init) }

    static var controlling: Terminal? {
        let descriptor: Int32 = open("/dev/tty", O_RDWR | O_CLOEXEC)
        return descriptor < 0 ? nil : Terminal(OpenFile(owning: descriptor, path: "the terminal"))
    }

    /// True also for a terminal that does not control this process, and so has no foreground for it.
    static func isForeground(_ descriptor: Int32) -> Bool {
        let group: pid_t = tcgetpgrp(descriptor)
        return group <= 0 || group == getpgrp()
    }

    var descriptor: Int32 { input.descriptor }

    var keys: TypedText.Keys {
        let characters: [UInt8] = withUnsafeBytes(of: hidden.c_cc) { Array($0) }
        return TypedText.Keys(
            erase: characters[Int(VERASE)], eraseWord: characters[Int(VWERASE)], eraseLine: characters[Int(VKILL)],
            end: characters[Int(VEOF)], literal: characters[Int(VLNEXT)])
    }

    /// False once a shell has taken the terminal back, as after SIGSTOP.
    var isStillHidden: Bool {
        var now: termios = termios()
        return Self.isForeground(descriptor) && tcgetattr(descriptor, &now) == 0 && now.c_lflag == hidden.c_lflag
    }

    /// Stops the process until it has the terminal. Until then the settings are the shell's, and so is what is typed.
    func waitForForeground() throws {
        guard !Self.isForeground(descriptor) else { return }
        let earlier: Disposition = Disposition(of: SIGTTOU)
        signal(SIGTTOU, SIG_DFL)
        defer { earlier.restore() }
        // The kernel stops a background job at this call, and refuses one that no shell could bring back.
        guard (try? withSignalUnblocked(SIGTTOU, { try systemCall("wait") { tcdrain(descriptor) } })) != nil else {
            throw usageError("The terminal belongs to another job, so nothing can be asked. Use a file or a pipe.")
        }
    }

    /// Turns off the echo, and the terminal's own line editor, which cuts a line off at 4,095 bytes.
    /// Returns the number of bytes that were typed ahead.
    func hide() throws -> Int {
        if original == nil {
            try systemCall("set up the terminal") { tcgetattr(descriptor, &hidden) }
            original = hidden
        }
        hidden.c_lflag &= ~tcflag_t(ECHO | ECHONL | ICANON | IEXTEN)
        hidden.c_iflag &= ~tcflag_t(ICRNL | INLCR | IGNCR | IXON | ISTRIP)
        // A read must never block: Ctrl-C discards input that a poll has just reported.
        withUnsafeMutableBytes(of: &hidden.c_cc) { ($0[Int(VMIN)], $0[Int(VTIME)]) = (0, 0) }
        try systemCall("set up the terminal") { tcsetattr(descriptor, TCSANOW, &hidden) }
        var waiting: Int32 = 0
        _ = ioctl(descriptor, UInt(FIONREAD), &waiting)
        if marksPastes { show("\u{1B}[?2004h") }
        return Int(waiting)
    }

    /// Puts the settings back, and drops what was not read, which the shell would show and run.
    func restore() {
        guard var original, Self.isForeground(descriptor) else { return }
        show(marksPastes ? "\u{1B}[?2004l\n" : "\n")
        tcflush(descriptor, TCIFLUSH)
        tcsetattr(descriptor, TCSANOW, &original)
    }

    /// A prompt that cannot be shown does not stop the typing.
    func show(_ text: String) {
        guard let output else { return }
        let stream: StandardStream = StandardStream(descriptor: output.descriptor, name: "the terminal")
        Array(text.utf8).withUnsafeBytes { _ = try? stream.write($0) }
    }
}
