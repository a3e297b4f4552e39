#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit
import Synchronization

/// KWallet's own interface, for the two things that its Secret Service leaves undone.
final class KWallet: Sendable {
    private struct Handle {
        let value: BusValue
        let collection: String
        let closings: Int
    }

    /// The name under which KWallet's Secret Service itself uses a wallet. It has been given access already.
    private static let client: BusValue = .string("")

    private let path: String
    private let environment: [String: String]
    private let handle: Mutex<Handle?> = Mutex(nil)

    init(path: String, environment: [String: String]) {
        self.path = path
        self.environment = environment
    }

    /// Whether `Unlock` would show no dialog. A wallet that the login opened is reported as locked until it is called.
    func opensSilently(_ keyring: Keyring) async throws -> Bool {
        guard try await isOpen(keyring) else { return false }
        return try await !asksForEachProgram(within: keyring.deadline.remaining)
    }

    func isOpen(_ keyring: Keyring) async throws -> Bool {
        try await keyring.call(call("isOpen", name(of: keyring)))[0].flag()
    }

    /// Has the wallet written to disk, which it would otherwise be 5 s after the last change.
    func save(_ keyring: Keyring) async throws {
        let closings: Int = keyring.events.walletClosings
        var known: Handle? = handle.withLock { $0 }
        if known?.collection != keyring.collection.path || known?.closings != closings {
            let name: BusValue = try await name(of: keyring)
            // A wallet is saved when it is closed, and opening it again would show a dialog.
            if try await keyring.isReportedLocked() { return }
            let opened: BusValue = try await keyring.call(call("open", name, .int64(0), Self.client))[0]
            guard case .int32(0...) = opened else {
                throw StoreError(
                    .system, "KWallet would not save the change at once, and may lose it. Check its access control.")
            }
            // The handle stays good for as long as the Secret Service has the wallet open.
            _ = try await keyring.call(call("close", opened, .bool(false), Self.client))
            known = Handle(value: opened, collection: keyring.collection.path, closings: closings)
            handle.withLock { [known] in $0 = known }
        }
        if let known { _ = try await keyring.call(call("sync", known.value, Self.client)) }
    }

    /// A collection's path is made from its wallet's name. Only a wallet that was renamed is known by its label.
    private func name(of keyring: Keyring) async throws -> BusValue {
        let names: [String] = try await keyring.call(call("wallets"))[0].elements().map { try $0.text() }
        let last: String = Folder.lastComponent(of: keyring.collection.path)
        if let name = names.first(where: { Self.pathComponent(for: $0) == last }) { return .string(name) }
        return .string(try await keyring.property("Label").text())
    }

    private static func pathComponent(for name: String) -> String {
        name.utf8.map { byte in
            let letter: Character = Character(Unicode.Scalar(byte))
            let isPlain: Bool = letter.isASCII && (letter.isLetter || letter.isNumber || letter == "_")
            return isPlain ? String(letter) : "_\(Sodium.hex([byte]))"
        }.joined()
    }

    /// The setting "Prompt when an application accesses a wallet", which the bus does not tell of.
    private func asksForEachProgram(within timeout: Duration) async throws -> Bool {
        guard let folder = environment.baseFolder("XDG_CONFIG_HOME", orUnderHome: ".config") else { return false }
        let file: String = "\(folder)/kwalletrc"
        return try await BlockingQueue(file).perform(within: timeout) { _ in
            let bytes: [UInt8] = (try? OpenFile.reading(file, followingLinks: true)?.read(upTo: 1 << 16)) ?? []
            return String(decoding: bytes, as: UTF8.self).split(whereSeparator: \.isNewline).contains { line in
                let setting: String = line.lowercased().filter { !$0.isWhitespace }
                return setting.hasPrefix("promptonopen") && !setting.hasSuffix("=false")
            }
        }
    }

    private func call(_ member: String, _ arguments: BusValue...) -> BusCall {
        BusCall(path, "org.kde.KWallet", member, arguments: arguments)
    }
}
#endif
