import Glibc
import Keyberth
import KeyberthSystem
import Synchronization

/// The standard streams, unbuffered, so that a line is out as soon as it is printed.
enum Console {
    private static let inputSubject: Mutex<String?> = Mutex(nil)

    /// Writes a result and a newline to standard output.
    static func print(_ line: String) throws { try write(Array(line.utf8) + [0x0A]) }

    static func write(_ bytes: [UInt8]) throws { try bytes.withUnsafeBytes(StandardStream.output.write) }

    static func write(_ secret: Secret) throws { try secret.withBytes(StandardStream.output.write) }

    /// Writes a line to standard error, with control characters spelled out.
    static func note(_ line: String) { writeToErrors(Text.printable(line) + "\n") }

    /// With standard error closed there is nowhere left to complain.
    static func writeToErrors(_ text: String) { try? Array(text.utf8).withUnsafeBytes(StandardStream.errors.write) }

    /// All of standard input, unless it is over `limit`. `subject` completes "The … is over the limit".
    static func read(limit: Int, of subject: String) throws -> [UInt8] {
        try announceReading(subject)
        var bytes: [UInt8] = try StandardStream.input.read(upTo: limit + 1)
        if bytes.count <= limit { return bytes }
        Secret.wipe(&bytes)
        throw StoreError(.tooLarge, "The \(subject) in standard input is over the limit of \(describeSize(limit)).")
    }

    /// Throws if standard input is used for something else, which would leave this empty.
    static func claimInput(for subject: String) throws {
        try inputSubject.withLock { claimed in
            if let claimed, claimed != subject {
                throw usageError(
                    "Standard input cannot hold both the \(claimed) and the \(subject). Give the passphrase in another file."
                )
            }
            claimed = subject
        }
    }

    /// Tells a person who has redirected nothing why the command waits.
    static func announceReading(_ subject: String) throws {
        guard let terminal = Terminal.standardInput else { return try claimInput(for: subject) }
        try terminal.waitForForeground()
        note("Reading the \(subject) from the terminal. End it with Ctrl-D.")
    }

    /// The exact bytes of standard input or, from a terminal, what is typed or pasted, which is not shown.
    static func readSecret(of subject: String) throws -> Secret {
        guard let terminal = Terminal.standardInput else {
            var bytes: [UInt8] = try read(limit: Limits.secret, of: subject)
            return Secret(taking: &bytes)
        }
        let (text, lines): (Secret, Int) = try HiddenInput(terminal: terminal, subject: subject, limit: Limits.secret)
            .read(prompt: "Enter the \(subject): ")
        guard text.count > 0 else { throw usageError("Nothing was entered, and nothing was changed.") }
        if lines > 1 { terminal.show("Read \(lines) lines.\n") }
        return text
    }

    static func isTerminal(_ descriptor: Int32) -> Bool { isatty(descriptor) == 1 }
}
