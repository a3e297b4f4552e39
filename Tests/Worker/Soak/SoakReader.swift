#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthBackup
import KeyberthFiles
import KeyberthPreferences
import KeyberthSealing
import KeyberthServer

/// Opens the stores as after a boot, and prints `KEY VALUE` for each key in the note `keys`, with -1 for a torn value.
///
/// It prints `moved` in their place if the store says so. The note `passphrases` has the numbers of those to try.
struct SoakReader {
    private static let torn = -1

    private let job: SoakJob
    private let stores: Stores

    static func run(_ job: SoakJob) async throws {
        try dropKernelKeys(below: job.dataHome)
        defer { try? dropKernelKeys(below: job.dataHome) }
        do {
            try await SoakReader(job: job, stores: Stores.open(job.here, plugins: SoakJob.plugins)).report()
        } catch let error as StoreError where error.code == .migrated {
            say("moved")
        }
    }

    private func report() async throws {
        var values = ["passphrase": try await unlock()]
        for key in job.notes["keys"]?.split(separator: ",").map(String.init) ?? [] where values[key] == nil {
            values[key] = try await value(of: key)
        }
        // A store that reads but takes no write has not come through.
        try await stores.secrets.save(Secret("probe"), for: job.id("probe"))
        try await stores.secrets.remove(job.id("probe"))
        say(values.map { "\($0) \($1)" }.joined(separator: "\n"))
    }

    /// Returns the number of the passphrase that fits, or 0.
    private func unlock() async throws -> Int {
        guard let numbers = job.notes["passphrases"]?.split(separator: ",").compactMap({ Int($0) }) else { return 0 }
        guard try await stores.lockState() == .beforeFirstUnlock else {
            throw StoreError(.system, "A vault with a passphrase is open after a boot.")
        }
        for number in numbers {
            do {
                _ = try await stores.unlock(UnlockRequest(passphrase: SoakJob.passphrase(number)))
                return number
            } catch let error as StoreError where error.code == .wrongKey {
                continue
            }
        }
        return 0
    }

    private func value(of key: String) async throws -> Int {
        switch key.prefix(while: \.isLetter) {
        case "item": return Self.number(in: try await stores.secrets.read(job.id(key)).get()?.value.revealText())
        case "account":
            guard let session = try await stores.sessions.read(AccountID(key)).get() else { return 0 }
            let number = Self.number(in: session.accessToken.revealText())
            return session.refreshToken == Secret("r-\(number)") ? number : Self.torn
        case "widget", "owned":
            guard let snapshot = try await stores.snapshots.read(WidgetID(key)).get() else { return 0 }
            return snapshot.state == .signedOut ? 0 : Self.number(in: try snapshot.decode([String].self).joined())
        case "preference":
            let text = try await SharedPreferences(job.here).value(for: SoakJob.preference(key))
            return text.isEmpty ? 0 : Self.number(in: text)
        case "file": return Self.number(in: try await ProtectedFiles(stores).read(key).get())
        case "converted": return try await conversion(of: key)
        case "browser": return try await browserSession(key)
        case "codes": return try await stores.keySlots().count(where: \.isRecoveryCode)
        case "export": return try await exported()
        default: throw CocoaError(.featureUnsupported)
        }
    }

    private func conversion(of name: String) async throws -> Int {
        let files = job.convertedFiles(stores)
        guard let raw = FileManager.default.contents(atPath: "\(files.folder)/\(name)") else { return 0 }
        if Self.number(in: raw) == SoakJob.converted.number { return 1 }
        return Self.number(in: try await files.read(name).get()) == SoakJob.converted.number ? 2 : Self.torn
    }

    /// The user's list of devices and the last cookie that was handed out must tell the same.
    private func browserSession(_ key: String) async throws -> Int {
        let browsers = SoakJob.browsers(stores)
        let listed = try await browsers.devices(of: AccountID(key)).map { Int($0.name) ?? Self.torn }
        guard listed.count <= 1 else { return Self.torn }
        guard let note = job.notes["cookie-\(key)"]?.split(separator: ":") else { return listed.first ?? 0 }
        let opened = Self.number(in: try await browsers.read(Secret(String(note[1]))).get()?.content.joined())
        return opened == listed.first { $0 == Int(note[0]) } ?? 0 ? listed.first ?? 0 : Self.torn
    }

    /// Imports the export into a new vault.
    private func exported() async throws -> Int {
        guard FileManager.default.fileExists(atPath: job.exportPath) else { return 0 }
        let folder = "\(job.here.environment["XDG_RUNTIME_DIR"] ?? job.dataHome)/imported"
        defer { try? FileManager.default.removeItem(atPath: folder) }
        var configuration = try StoreConfiguration(app: job.here.app)
        configuration.environment = ["HOME": folder]
        let fresh = try await Stores.open(configuration, plugins: SoakJob.plugins)
        try await fresh.importBackup(from: job.exportPath, passphrase: SoakJob.exportPassphrase)
        return Self.number(in: try await fresh.secrets.read(job.id("item-saved")).get()?.value.revealText())
    }

    private static func number(in data: Data?) -> Int { number(in: data.map { String(decoding: $0, as: UTF8.self) }) }

    private static func number(in text: String?) -> Int {
        guard let text else { return 0 }
        guard let number = Int(text.prefix { $0 != "," }), number > 0, text == SoakJob.text(number) else { return torn }
        return number
    }
}
#endif
