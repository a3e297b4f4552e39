import Foundation
import Keyberth
import KeyberthBackup
import KeyberthTestSupport
import Synchronization
import Testing

/// Stands in for polkit, which has tests of its own.
private final class User: Sendable {
    let prompts = Atomic(0)
    let whileAsked = Mutex<@Sendable () async throws -> Void>({})

    func open(_ sandbox: Sandbox) async throws -> Stores {
        let check = StorePlugin.presenceCheck(named: "user") { _ in
            self.prompts.add(1, ordering: .relaxed)
            try await self.whileAsked.withLock { $0 }()
        }
        return try await Stores.open(sandbox.configuration(), plugins: [check] + Backend.plugins)
    }

    var count: Int { prompts.load(ordering: .relaxed) }
}

@Suite struct PresenceTests {
    private let user = User()
    private let guarded = SecretOptions(requiresPresence: true)

    @Test(arguments: Backend.all) func eachReadAsksAndNoOtherCallGivesTheValue(_ backend: Backend) async throws {
        let running = try await backend.start()
        let secrets = try await user.open(running.sandbox).secrets
        #expect(secrets.capabilities.requiresPresence == .advisory)
        let id = try item("pin")
        #expect(await answer { try await secrets.read(id, allowingPrompt: true).get()?.value } == "missing")
        try await secrets.save(Secret("1"), for: id, options: guarded)
        // Neither a new value nor new attributes take the requirement away.
        try await secrets.save(Secret("2"), for: id, options: SecretOptions(attributes: ["bank": "north"]))
        #expect(try await secrets.replace(Secret("3"), for: id))
        #expect(await answer { try await secrets.read(id).get()?.value } == "promptNotAllowed")
        #expect(await answer { try await secrets.read(id, allowingPrompt: false).get()?.value } == "promptNotAllowed")
        #expect(
            await answer { try await secrets.first(matching: SecretQuery()).get()?.secret.value } == "promptNotAllowed")
        #expect(try await secrets.list().map(\.details.requiresPresence) == [true])
        #expect(user.count == 0)
        for _ in 0..<2 { #expect(try await secrets.read(id, allowingPrompt: true).get()?.value == Secret("3")) }
        #expect(user.count == 2)

        var reset = SecretOptions()
        reset.resets = .requiresPresence
        try await secrets.save(Secret("4"), for: id, options: reset)
        #expect(try await secrets.read(id, allowingPrompt: true).get()?.value == Secret("4"))
        #expect(user.count == 2)
    }

    @Test func aLockDuringThePromptWinsAndALockedItemAsksNothing() async throws {
        let running = try await Backend.vault.start()
        let stores = try await user.open(running.sandbox)
        try await stores.secrets.save(Secret("1"), for: item("pin"), options: guarded)
        user.whileAsked.withLock { $0 = { try await stores.lockAll() } }
        for _ in 0..<2 {
            #expect(
                await answer { try await stores.secrets.read(item("pin"), allowingPrompt: true).get()?.value }
                    == "beforeFirstUnlock")
        }
        #expect(user.count == 1)
        user.whileAsked.withLock { $0 = {} }
    }

    @Test func withoutAPluginItIsRefused() async throws {
        let running = try await Backend.vault.start()
        try await running.open().secrets.save(Secret("1"), for: item("pin"), options: guarded)
        let plugins = Backend.plugins.filter { $0.name != "polkit" }
        let secrets = try await Stores.open(running.sandbox.configuration(), plugins: plugins).secrets
        #expect(secrets.capabilities.requiresPresence == .unsupported)
        await expectError(.unsupported, saying: ".polkit") {
            _ = try await secrets.read(item("pin"), allowingPrompt: true)
        }
        await expectError(.unsupported) { try await secrets.save(Secret("1"), for: item("other"), options: guarded) }
    }

    @Test func anExportAsksOnceAndTheRequirementTravels() async throws {
        let (running, other) = (try await Backend.vault.start(), try await Backend.keyring.start())
        let stores = try await user.open(running.sandbox)
        for name in ["one", "two"] { try await stores.secrets.save(Secret(name), for: item(name), options: guarded) }
        let (path, passphrase) = ("\(running.sandbox.home.path)/backup", Secret("export"))
        #expect(try await stores.exportBackup(to: path + ".portable", passphrase: passphrase).deviceOnly == 2)
        var options = ExportOptions(includesDeviceOnly: true)
        await expectError(.promptNotAllowed) {
            try await stores.exportBackup(to: path, passphrase: passphrase, options: options)
        }
        options.allowsPrompt = true
        user.whileAsked.withLock { $0 = { throw UnavailableReason.notAuthenticated.error } }
        await expectError(.notAuthenticated) {
            try await stores.exportBackup(to: path, passphrase: passphrase, options: options)
        }
        #expect(!FileManager.default.fileExists(atPath: path))
        user.whileAsked.withLock { $0 = {} }
        #expect(try await stores.exportBackup(to: path, passphrase: passphrase, options: options).items == 2)
        #expect(user.count == 2)
        try await other.open().importBackup(from: path, passphrase: passphrase)
        #expect(await answer { try await other.open().secrets.read(item("one")).get()?.value } == "promptNotAllowed")
    }

    @Test func aRekeyAndAMigrationKeepTheRequirement() async throws {
        let (running, fleet) = (try await Backend.vault.start(), try await Backend.postgres.start())
        let stores = try await user.open(running.sandbox)
        try await stores.secrets.save(Secret("1"), for: item("pin"), options: guarded)
        try await stores.rekey()
        var target = stores.configuration
        target.sessions = try fleet.sandbox.configuration().sessions
        try await Stores.migrate(
            from: stores.configuration, to: target, plugins: Backend.plugins,
            options: MigrationOptions(includesDeviceOnly: true))
        #expect(await answer { try await fleet.open().secrets.read(item("pin")).get()?.value } == "promptNotAllowed")
    }
}
