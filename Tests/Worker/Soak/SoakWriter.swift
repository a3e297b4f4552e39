#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthFiles
import KeyberthPreferences
import KeyberthServer

/// Does the note `activity` until it is killed, with numbers that count up from the note `first`.
///
/// It prints `try KEY VALUE…` before each change, and `ok NAME=VALUE…` after it, with notes for later runs. A value
/// of 0 is a removal. After as many changes as the note `rest` says, it prints `rest` and does no more.
final class SoakWriter {
    var job: SoakJob
    let stores: Stores
    private let parent = getppid()
    private var changes = 0

    init(_ job: SoakJob) async throws {
        self.job = job
        stores = try await Stores.open(job.here, plugins: SoakJob.plugins)
    }

    var passphrase: Secret? { job.number("passphrase").map(SoakJob.passphrase) }

    func run() async throws {
        if job.notes["activity"] == "prepare" { return try await prepare() }
        if let passphrase { _ = try await stores.unlock(UnlockRequest(passphrase: passphrase)) }
        for number in (job.number("first") ?? 1)... {
            switch job.notes["activity"] {
            case "writes" where number % 2 == 0, "first-use": try await writeItem(number)
            case "waiting": try await writeItem(number, protection: .writableWhenLocked)
            case "publishes" where number % 2 == 0: try await setPreference(number)
            case "writes", "publishes": try await publish(number)
            case "sign-out": try await signInOrOut(number)
            case "refresh": try await refresh(number)
            case "browser": try await signBrowserInOrOut(number)
            default: try await maintain(number)
            }
        }
    }

    func announce(_ value: Int, for keys: [String], _ change: () async throws -> Void) async throws {
        // A run that is interrupted must leave no writer behind, which would also keep its disk mounted.
        guard getppid() == parent else { exit(1) }
        let before = job.notes
        say("try " + keys.map { "\($0) \(value)" }.joined(separator: " "))
        try await change()
        say("ok " + job.notes.filter { before[$0] != $1 }.map { "\($0)=\($1)" }.joined(separator: " "))
        changes += 1
        guard changes == job.number("rest") else { return }
        say("rest")
        while getppid() == parent { try await Task.sleep(for: .seconds(1)) }
    }

    /// Announces the removal or the write of one of three keys, whose text `change` is given.
    func write(_ kind: String, _ number: Int, _ change: (String, String?) async throws -> Void) async throws {
        let (key, isRemoval) = ("\(kind)\(number % 3)", number % 5 == 0)
        try await announce(isRemoval ? 0 : number, for: [key]) {
            try await change(key, isRemoval ? nil : SoakJob.text(number))
        }
    }

    private func writeItem(_ number: Int, protection: Protection? = nil) async throws {
        try await write(protection == nil ? "item" : "item-b", number) { key, text in
            guard let text else { return try await stores.secrets.remove(job.id(key)) }
            try await stores.secrets.save(
                Secret(text), for: job.id(key), options: SecretOptions(protection: protection))
        }
    }

    private func setPreference(_ number: Int) async throws {
        let preferences = try SharedPreferences(job.here)
        try await write("preference", number) { key, text in
            guard let text else { return try await preferences.remove(SoakJob.preference(key)) }
            try await preferences.set(text, for: SoakJob.preference(key))
        }
    }

    private func publish(_ number: Int) async throws {
        try await write("widget", number) { key, text in
            guard let text else { return try await stores.snapshots.remove(WidgetID(key)) }
            try await stores.snapshots.publish(WidgetSnapshot(content: [text]), to: WidgetID(key))
        }
    }

    private static func session(_ number: Int) -> AuthSession {
        AuthSession(accessToken: Secret(SoakJob.text(number)), refreshToken: Secret("r-\(number)"))
    }

    private func signInOrOut(_ number: Int) async throws {
        let (key, owned) = ("account\(number % 3)", "owned\(number % 3)")
        let account = try AccountID(key)
        if try await stores.sessions.read(account).get() != nil {
            return try await announce(0, for: [key]) { try await stores.sessions.remove(account) }
        }
        try await announce(number, for: [key]) { try await stores.sessions.save(Self.session(number), for: account) }
        let snapshot = try await WidgetSnapshot(
            content: [SoakJob.text(number)], owner: stores.sessions.owner(for: account))
        try await announce(number, for: [owned]) { try await stores.snapshots.publish(snapshot, to: WidgetID(owned)) }
    }

    private func refresh(_ number: Int) async throws {
        let account = try AccountID("account\(number % 3)")
        guard let old = try await stores.sessions.read(account).get() else { return try await signInOrOut(number) }
        var options = SessionManager.Options()
        options.worksInBackground = false
        let manager = SessionManager(
            stores: stores, authority: TokenAuthority(refresh: { _ in Self.session(number) }), options: options)
        try await announce(number, for: ["\(account)"]) {
            _ = try await manager.accessToken(for: account, rejected: old.accessToken)
        }
    }

    private func signBrowserInOrOut(_ number: Int) async throws {
        let (key, browsers) = ("browser\(number % 3)", SoakJob.browsers(stores))
        let account = try AccountID(key)
        if let device = try await browsers.devices(of: account).first {
            return try await announce(0, for: [key]) {
                if number % 2 == 0 { return try await browsers.signOutEverywhere(account) }
                try await browsers.signOut(device: device.id, of: account)
            }
        }
        try await announce(number, for: [key]) {
            let cookie = try await browsers.signIn(
                nil, as: account, device: "\(number)", content: [SoakJob.text(number)])
            job.notes["cookie-\(key)"] = "\(number):\(cookie.revealText() ?? "")"
        }
    }
}
#endif
