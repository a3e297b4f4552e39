import Keyberth
import KeyberthSystem
import Synchronization

/// Gets a passphrase from a file or a person.
enum Passphrase {
    private static let limit: Int = 4 << 10

    /// The files that one command has read. A pipe gives its content only once.
    final class Files: Sendable {
        private let known: Mutex<[String: Secret]> = Mutex([:])

        func read(_ path: String) throws -> Secret {
            try known.withLock { known in
                let passphrase: Secret = try known[path] ?? Passphrase.read(file: path)
                known[path] = passphrase
                return passphrase
            }
        }
    }

    /// Takes the file as an editor saves it: line endings at its end and a byte-order mark are not part of the passphrase.
    private static func read(file path: String) throws -> Secret {
        var raw: [UInt8]
        do {
            let file: OpenFile = try OpenFile.stream(path)
            // As with /dev/stdin when nothing is redirected.
            if let terminal = Terminal(file) { return try ask("Passphrase", on: terminal) }
            if ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].contains(path) {
                try Console.claimInput(for: "passphrase")
            }
            raw = try file.readAll(limit: limit, of: "passphrase")
        } catch let error as SystemError {
            throw usageError(error.description)
        }
        var text: [UInt8] = Text.utf8(from: raw) ?? raw
        Secret.wipe(&raw)
        while text.last == 0x0A || text.last == 0x0D { text.removeLast() }
        defer { Secret.wipe(&text) }
        guard !text.isEmpty else { throw usageError("The passphrase file \(path) is empty. Put the passphrase in it.") }
        guard !text.contains(0x0A) else {
            throw usageError("The passphrase file \(path) has more than one line. Leave only the passphrase in it.")
        }
        return Secret(bytes: text)
    }

    static func ask(_ prompt: String, confirming: Bool, otherwise option: Option) throws -> Secret {
        guard let terminal = Terminal.controlling ?? Terminal.standardInput else {
            throw usageError("A passphrase is needed, and there is no terminal to ask on. Give \(option.synopsis).")
        }
        let typed: Secret = try ask(prompt, on: terminal)
        guard try !confirming || ask("Once more", on: terminal) == typed else {
            throw usageError("The two passphrases differ. Nothing was changed.")
        }
        return typed
    }

    private static func ask(_ prompt: String, on terminal: Terminal) throws -> Secret {
        let (text, lines): (Secret, Int) = try HiddenInput(terminal: terminal, subject: "passphrase", limit: limit)
            .read(prompt: "\(prompt): ")
        guard text.count > 0 else { throw usageError("The passphrase is empty. Nothing was changed.") }
        guard lines == 1 else {
            throw usageError("A passphrase is one line, and \(lines) were entered. Nothing was changed.")
        }
        return text
    }
}
