import Keyberth
import KeyberthBackup
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct KeyringTargetTests {
    private let passphrase = Secret("open sesame")

    @Test func anotherProgramsItemIsNeitherReplacedNorRemoved() async throws {
        let home = try await Household(withKeyring: true)
        let (source, target) = (try await home.file("vault"), try await home.file("secret-service"))
        let names = ["service", "example.org", "username", "ada"]
        try await ChildProcess.run(
            ["secret-tool", "store", "--label", "Theirs"] + names, environment: home.sandbox.environment,
            input: Array("theirs".utf8))
        try await home.open(source).secrets.save(Secret("ours"), for: SecretID(service: "example.org", account: "ada"))
        #expect(await failure { try await home.migrate(source, to: target) }?.code == .conflict)
        let found = try await ChildProcess.run(
            ["secret-tool", "lookup"] + names, environment: home.sandbox.environment)
        #expect(found.output == "theirs")
    }

    @Test func anImportOverUnreadableOptionsKeepsTheExportedOnes() async throws {
        let running = try await Backend.keyring.start()
        let (stores, file) = (try await running.open(), "\(running.sandbox.home.path)/backup")
        try await stores.secrets.save(Secret("1"), for: item("pin"), options: SecretOptions(label: "PIN"))
        try await stores.exportBackup(
            to: file, passphrase: passphrase, options: ExportOptions(includesDeviceOnly: true))
        let script = """
            import secretstorage
            for item in secretstorage.search_items(secretstorage.dbus_init(), {"username": "pin"}):
                item.set_attributes({**item.get_attributes(), "keyberth:details": "keyberth1:AQ=="})
            """
        try await ChildProcess.run(["/usr/bin/python3", "-c", script], environment: running.sandbox.environment)
        #expect(try await stores.importBackup(from: file, passphrase: passphrase).items == 1)
        #expect(try await stores.secrets.read(item("pin")).get()?.details.label == "PIN")
    }
}
