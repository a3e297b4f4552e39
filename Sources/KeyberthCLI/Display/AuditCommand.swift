import Keyberth
import KeyberthAudit

extension Command {
    static let audit: Command = Command(
        name: "audit", operands: ["FILE"], options: [move], summary: "Name the credentials in a plain settings file.",
        details:
            "It reads property lists, JSON, .env, INI (as git, AWS and npm have it), .properties, Android's "
            + "shared_prefs XML, .git-credentials, .netrc, .pgpass and PEM. It prints no value, and exits 1 if any "
            + "credential stays in the file. Another format is refused, with exit code 2."
    ) { call in
        let audit: CredentialAudit = try await CredentialAudit(plainFile: call.operands[0])
        let moves: Bool = call.arguments.has(move)
        if moves {
            let stores: Stores = try await call.openStores()
            try await audit.move(
                to: stores.secrets, options: SecretOptions(), openedBy: call.givenPassphrase(for: stores))
        }
        let found: [CredentialAudit.Match] = audit.matches
        if call.wantsJSON {
            let matches: [JSON] = found.map { JSON(["name": .string($0.name), "reason": .string($0.reason)]) }
            try call.report(JSON(["matches": .array(matches), "moved": JSON(moves ? found.count : 0)]))
        } else {
            for match in found { try Console.print("\(Text.printable(match.name))\t\(match.reason)") }
            let next: String =
                moves
                ? "They are now secrets of these names, and gone from the file."
                : "--move puts them in the secret store, and takes each whole setting out of the file."
            Console.note(
                found.isEmpty
                    ? "Nothing looks like a credential. Comments are not checked."
                    : "Credentials found: \(found.count). \(next)")
        }
        if !moves, !found.isEmpty { throw Exit(code: .failure) }
    }

    private static let move: Option = Option(
        name: "--move",
        help: "Store each as a secret, check it, and then remove it from the file, where its tool no longer finds it.")
}
