import Keyberth
import KeyberthBackup
import KeyberthOAuth
import KeyberthTestSupport

/// The operations that are tried against each other.
enum Feature: CaseIterable {
    case rekey, migrate, export, erase, recover, lock, refresh, signOut

    /// The places in its middle, each as the events that lead there. A lock is one step, and has none.
    func middles(on backend: Backend) -> [[String]] {
        switch self {
        case .rekey: [["before rewriteAll"]]
        case .migrate: [["copying"], [backend == .vault ? "frozen" : "verifying"], ["deleting"]]
        case .export: [["exporting"]]
        case .erase: [["after erase"]]
        case .recover: [["after replaceHeader"]]
        case .lock: [[]]
        case .refresh: [["request"], ["reply"]]
        case .signOut: [["after apply"]]
        }
    }

    func run(in party: Party, on stores: Stores, of app: PairedApp) async throws {
        switch self {
        case .rekey: try await stores.rekey()
        case .migrate:
            try await Stores.migrate(
                from: app.old, to: app.new, plugins: party.plugins, options: MigrationOptions(includesDeviceOnly: true)
            ) { stage, _ in party.note("\(stage)") }
        case .export:
            try await stores.exportBackup(
                to: app.exportPath, passphrase: PairedApp.passphrase, options: ExportOptions(includesDeviceOnly: true)
            ) { _ in party.note("exporting") }
        case .erase: try await Stores.erase(stores.configuration, plugins: party.plugins)
        case .recover: try await stores.recover(with: app.code)
        case .lock: try await stores.lock()
        case .refresh: _ = try await manager(of: stores, in: party, app).accessToken(for: AccountID("ada"))
        case .signOut: try await manager(of: stores, in: party, app).signOut(AccountID("ada"))
        }
    }

    /// How it may be refused while `other` is under way, or after that.
    func refusals(beside other: Feature) -> Set<StoreError.Code> {
        switch (self, other) {
        case (.signOut, .migrate), (.refresh, .migrate), (.export, .migrate), (.erase, .migrate): [.migrated]
        case (.rekey, .lock), (.migrate, .lock), (.export, .lock): [.locked]
        case (.refresh, .signOut), (.refresh, .erase): [.signedOut]
        case (.recover, .erase): [.notInitialized, .conflict, .wrongKey]
        case (.rekey, .erase), (.migrate, .erase), (.export, .erase): [.conflict]
        default: []
        }
    }

    private func manager(of stores: Stores, in party: Party, _ app: PairedApp) throws -> SessionManager {
        let oauth = try TokenAuthority(oauth: app.server.settings)
        let authority = TokenAuthority(
            refresh: { session in
                try await party.pass("request")
                let reply = try await oauth.refresh(session)
                try await party.pass("reply")
                return reply
            },
            revoke: { session in
                try await party.pass("revocation")
                try await oauth.revoke?(session)
            })
        return PairedApp.manager(of: stores, authority)
    }
}
