import Foundation
import KeyberthHarness
import KeyberthSystem

/// A program on a pseudo-terminal of its own.
final class PseudoTerminal {
    let process: ChildProcess
    private let keyboard: OpenFile
    private let device: OpenFile
    private(set) var screen = ""

    /// The command, with the terminal as its standard input.
    convenience init(_ shell: Shell, _ arguments: String...) throws {
        try self.init(shell, script: #"exec "$0" "$@" <> "$TTY""#, arguments)
    }

    /// A script in which `$0` is the command and `$TTY` the terminal.
    init(_ shell: Shell, script: String, _ arguments: [String] = []) throws {
        var (near, far): (Int32, Int32) = (-1, -1)
        var name = [CChar](repeating: 0, count: 256)
        try systemCall("open a terminal") { openpty(&near, &far, &name, nil, nil) }
        let path = String(decoding: name.prefix { $0 != 0 }.map(UInt8.init), as: UTF8.self)
        (keyboard, device) = (OpenFile(owning: near, path: path), OpenFile(owning: far, path: path))
        for descriptor in [near, far] { _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC) }
        _ = fcntl(near, F_SETFL, O_NONBLOCK)
        process = try ChildProcess(
            ["sh", "-c", script, shell.command] + arguments,
            environment: shell.environment.merging(["TTY": path]) { $1 })
    }

    /// An interactive bash, in which `$K` is the command.
    static func bash(_ shell: Shell) throws -> PseudoTerminal {
        try PseudoTerminal(shell, script: #"K="$0" PS1='ready> ' TERM=dumb exec bash --norc -i <> "$TTY" >&0 2>&0"#)
    }

    var echoes: Bool {
        var settings = termios()
        return tcgetattr(device.descriptor, &settings) == 0 && settings.c_lflag & tcflag_t(ECHO) != 0
    }

    /// The number of bytes that the next reader, such as a shell, would get.
    var unread: Int32 {
        var count: Int32 = -1
        _ = ioctl(device.descriptor, UInt(FIONREAD), &count)
        return count
    }

    var foregroundGroup: Int32 { tcgetpgrp(keyboard.descriptor) }

    func answer(_ prompt: String, with text: String) async throws {
        try await waitUntil("the prompt \(prompt)") { look().hasSuffix(prompt) }
        try await type(text)
    }

    func type(_ text: String) async throws {
        var rest = Array(text.utf8)[...]
        try await waitUntil("the terminal to take the text") {
            rest = rest.dropFirst(max(0, rest.withUnsafeBytes { write(keyboard.descriptor, $0.baseAddress, $0.count) }))
            return rest.isEmpty
        }
    }

    @discardableResult
    func look() -> String {
        var buffer = [UInt8](repeating: 0, count: 4096)
        while case let count = read(keyboard.descriptor, &buffer, 4096), count > 0 {
            screen += String(decoding: buffer.prefix(count), as: UTF8.self)
        }
        return screen
    }
}
