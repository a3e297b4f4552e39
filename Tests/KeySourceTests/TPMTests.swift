import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import KeyberthTesting
import Synchronization
import Testing

@testable import KeyberthSealing
@testable import KeyberthTPM

@Suite struct TPMTests {
    private let pin = Secret("4711")

    @Test(arguments: [false, true]) func aVaultOnTheTPMConforms(withPIN: Bool) async throws {
        let machine = try await Machine(key: "tpm")
        try await machine.open().initialize(passphrase: withPIN ? pin : nil)
        let stores = try await machine.open()
        #expect(stores.usesPassphrase == withPIN)
        #expect(stores.secrets.capabilities[.afterFirstUnlock] == (withPIN ? .cryptographic : .advisory))
        try await Conformance.check(
            stores, controls: LockControls(stores, unlockingWith: UnlockRequest(passphrase: pin)))
    }

    @Test(arguments: [false, true])
    func aWholeHomeBesideAnotherTPMGivesNothingWithoutTheCode(wasMigrated: Bool) async throws {
        let home = try await Machine(key: wasMigrated ? "file" : "tpm", hasTPM: true)
        var stores = try await home.fill(passphrase: wasMigrated ? nil : pin)
        let code = try await stores.addRecoveryCode(passphrase: pin).code
        var oldSlot: [UInt8] = []
        if wasMigrated {
            let store = try #require(stores.secretStores[0] as? SealedStore)
            oldSlot = try #require(try await store.keeper.header()).keys.current.slots[0].wrapped
            await stores.close()
            let target = try home.sandbox.write(#"{"sessions": {"key": "tpm"}}"#, to: "tpm.json")
            let outcome = try await home.sandbox.keyberth("migrate", "--to", target)
            try #require(outcome.status == 0, "\(outcome.errors)")
            try home.use("tpm")
            stores = try await home.open()
        }
        let copy = try await Machine(key: "tpm")
        try await copy.copy(from: home, withKeys: true)
        #expect(try await copy.answers() == five(.keyUnavailable))
        await expectError(.keyUnavailable, saying: "another TPM") { _ = try await copy.open().secrets.list() }
        await expectError(.keyUnavailable) { _ = try await copy.open().sessions.accounts() }
        for text in ["named-", "ada.lovelace", "token-of-ada"] {
            #expect(try copy.sandbox.files(containing: text) == [])
        }
        #expect(try copy.sandbox.files().values.allSatisfy { oldSlot.isEmpty || $0.range(of: Data(oldSlot)) == nil })

        // Nor do the key files in the copy open any part of the header.
        let store = try #require(try await copy.open().secretStores[0] as? SealedStore)
        let entry = try #require(try await store.keeper.header()).keys.current
        let fileKey = try KeyFile(path: "\(copy.sandbox.keyFolder)/device.key", subject: "key").read()
        #expect(
            Cipher.open(entry.underDeviceKey, key: fileKey, binding: RootKeys.binding("device", entry.epoch)) == nil)
        #expect(
            Cipher.open(entry.wrappedDeviceKey, key: fileKey, binding: RootKeys.binding("wrapped device", entry.epoch))
                == nil)

        try await copy.open().recover(with: code, passphrase: pin)
        #expect(try await copy.answers() == Machine.contents)
        #expect(try await home.answers() == Machine.contents)
    }

    @Test func aVaultThatIsNotMadeYetGetsThePINOfAMigration() async throws {
        let machine = try await Machine(key: "file", hasTPM: true)
        let source = try machine.sandbox.configuration()
        try machine.use("tpm")
        var options = MigrationOptions()
        options.targetPassphrase = pin
        try await Stores.migrate(
            from: source, to: machine.sandbox.configuration(), plugins: Backend.plugins, options: options)
        #expect(try await machine.open().usesPassphrase)
    }

    @Test func sixFaultsAreSixAnswers() async throws {
        let machine = try await Machine(key: "tpm")
        let tpm = try #require(machine.tpm)
        try await machine.fill(passphrase: pin).lockAll()

        tpm.pause()
        try machine.use("tpm", timeout: 0.3)
        await expectError(.timedOut, saying: "to answer") { _ = try await machine.open().secrets.list() }
        try machine.use("tpm")
        tpm.stop()
        #expect(try await machine.answers() == five(.unreachable))
        await expectError(.unreachable, saying: "no TPM") { _ = try await machine.open().secrets.list() }
        try await tpm.restart()

        chmod(tpm.socket, 0)
        let powerless = geteuid() == 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : []
        let denied = try await ChildProcess.run(
            powerless + [Products.command, "--app", Sandbox.app, "secret", "list"],
            environment: machine.sandbox.environment)
        #expect(denied.status == 1 && denied.errors.contains("no permission") && denied.errors.contains("tss"))
        #expect(denied.errors.split(separator: "\n").count == 1)
        chmod(tpm.socket, 0o700)

        let stores = try await machine.open()
        var codes: [StoreError.Code] = []
        while codes.last != .locked, codes.count < 40 {
            let error = await #expect(throws: StoreError.self) {
                try await stores.unlock(UnlockRequest(passphrase: Secret("0")))
            }
            codes.append(try #require(error).code)
        }
        #expect(codes.first == .wrongKey)
        await expectError(.locked, saying: "lockout") { try await stores.unlock(UnlockRequest(passphrase: pin)) }
        // What needs no PIN goes on, so a sign-out still works.
        try await stores.lockAll()
        try await machine.open().sessions.remove(AccountID("ada.lovelace"))
        #expect(try await machine.answers().suffix(2) == ["always", "missing"])

        try await stores.lockAll()
        try await tpm.restart(cleared: true)
        #expect(try await machine.answers() == five(.keyUnavailable))
        await expectError(.keyUnavailable, saying: "cleared") {
            try await machine.open().secrets.save(
                Secret("v"), for: item("new"), options: SecretOptions(protection: .always))
        }
    }

    @Test func powerCutsDoNotLockOutAVaultWithoutAPIN() async throws {
        let machine = try await Machine(key: "tpm")
        let stores = try await machine.fill()
        for _ in 0..<5 {
            try await stores.lockAll()
            try await machine.tpm?.restart()
            try await machine.open().unlock()
            #expect(try await machine.answers() == Machine.contents)
        }
    }

    @Test func neitherAKeyNorAPINCrossesTheBusInTheClear() async throws {
        let machine = try await Machine(key: "tpm")
        let (provider, context) = (TPMKeyProvider(), try await machine.open().context)
        let pin = Sodium.randomKey()
        let (key, handle) = try await provider.makeKey(pin: pin, in: context)
        #expect(try await provider.key(for: handle, pin: pin, in: context) == key)
        let traffic = Data(try #require(machine.tpm).traffic())
        #expect(traffic.range(of: Data(try SealedObject(handle: handle).privatePart)) != nil)
        for secret in [key, pin] { #expect(traffic.range(of: Data(secret.revealBytes().prefix(12))) == nil) }
    }

    @Test(arguments: [false, true]) func theTPMIsAskedOnceForEachUnlock(withPIN: Bool) async throws {
        let machine = try await Machine(key: "tpm")
        try await machine.fill(passphrase: withPIN ? pin : nil)
        let traffic = try machine.tpm?.traffic().count
        #expect(try await machine.sandbox.keyberth("token", "ada.lovelace").output == "token-of-ada\n")
        #expect(try await machine.answers() == Machine.contents)
        #expect(try machine.tpm?.traffic().count == traffic)
        // What one TPM has given does not stand in for another.
        let other = try await PrivateTPM()
        machine.sandbox.setEnvironment(other.environment)
        #expect(try await machine.answers() == five(.keyUnavailable))
    }

    @Test func aTPMThatOthersHaveFilledIsUsedAllTheSame() async throws {
        let machine = try await Machine(key: "tpm")
        try await machine.fill().lockAll()
        let address = TPMAddress(in: machine.sandbox.environment)
        let abandoned = try (0..<3).map { _ in try TPMSession(on: TPMConnection(to: address)) }
        #expect(throws: TPMFailure.self) { try TPMSession(on: TPMConnection(to: address)) }
        let processes = try (0..<4).map { _ in try machine.sandbox.start(["secret", "get", "named-always"]) }
        for process in processes { #expect(try await process.wait().output == "always", "\(process.errors)") }
        withExtendedLifetime(abandoned) {}
    }

    @Test(arguments: [(2, 0), (1000, 6)])
    func onlyALoadThatKeepsFailingMeansAnotherTPM(failures: Int, status: Int32) async throws {
        let machine = try await Machine(key: "tpm")
        try await machine.fill().lockAll()
        let script = "\(Products.root)/Tests/Servers/tpm_relay.py"
        let socket = "\(machine.sandbox.home.path)/run/relay"
        let relay = try ChildProcess(
            ["python3", script, socket, try #require(machine.tpm).socket, "\(failures)"],
            environment: machine.sandbox.environment)
        try await relay.waitUntilReady("the relay") { !relay.output.isEmpty }
        machine.sandbox.setEnvironment(["KEYBERTH_TPM": "swtpm:path=\(socket)"])
        let outcome = try await machine.sandbox.keyberth("secret", "get", "named-always")
        #expect(outcome.status == status, "\(outcome.errors)")
        #expect(status == 0 ? outcome.output == "always" : outcome.errors.contains("another TPM"))
        #expect(relay.output.split(separator: "\n").dropFirst().count >= min(failures, 3))
    }

    @Test func thePINChangesAndIsNeverSilentlyAbsent() async throws {
        let machine = try await Machine(key: "tpm")
        let stores = try await machine.fill(passphrase: pin)
        try await stores.changePassphrase(from: pin, to: Secret("0815"))
        try await stores.lockAll()
        await expectError(.wrongKey, saying: "PIN") { try await stores.unlock(UnlockRequest(passphrase: pin)) }
        try await stores.unlock(UnlockRequest(passphrase: Secret("0815")))
        #expect(try await machine.answers() == Machine.contents)

        try machine.use("tpm", more: #""accessGroups": ["com.example.family"]"#)
        let family = try await machine.open().secrets(in: "com.example.family")
        await expectError(.notInitialized) { try await family.save(Secret("v"), for: item("pin")) }
        await expectError(.locked, saying: "PIN") { try await machine.open().initialize() }
        #expect(try await machine.open().initialize(passphrase: Secret("0815")))

        let plain = try await Machine(key: "tpm")
        try await plain.fill()
        await expectError(.unsupported, saying: "without a PIN") { try await plain.open().initialize(passphrase: pin) }
    }

    @Test func aMoveThatWouldStrandDeviceOnlyItemsOrDropAPINIsRefused() async throws {
        let machine = try await Machine(key: "file", hasTPM: true)
        let source = try await machine.fill().configuration
        var target = source
        target.sessions.key = "tpm"
        let path = "\(machine.sandbox.keyFolder)/device.key"
        try FileManager.default.moveItem(atPath: path, toPath: path + ".away")
        await expectError(.keyUnavailable) {
            try await Stores.migrate(from: source, to: target, plugins: Backend.plugins)
        }
        try FileManager.default.moveItem(atPath: path + ".away", toPath: path)
        #expect(try await machine.answers() == Machine.contents)

        try await Stores.migrate(from: source, to: target, plugins: Backend.plugins)
        await expectError(.unsupported, saying: "without a PIN") {
            try await Stores.migrate(
                from: source, to: target, plugins: Backend.plugins, options: MigrationOptions(targetPassphrase: pin))
        }
    }

    @Test func initAndDoctorUrgeARecoveryCode() async throws {
        let machine = try await Machine(key: "tpm")
        #expect(try await machine.sandbox.keyberth("init").errors.contains("keyberth key add recovery"))
        #expect(try await machine.sandbox.keyberth("doctor").output.contains("keyberth key add recovery"))
        try await machine.sandbox.keyberth("key", "add", "recovery")
        #expect(try await !machine.sandbox.keyberth("doctor").output.contains("keyberth key add recovery"))
        machine.tpm?.stop()
        #expect(
            try await machine.open().examine().contains { $0.severity == .problem && $0.message.contains("no TPM") })
    }

    @Test func withoutATPMNothingIsMadeAndASharedStoreIsRefused() async throws {
        let machine = try await Machine(key: "file")
        try machine.use("tpm")
        await expectError(.unreachable) { try await machine.fill() }
        #expect(try await machine.open().keySlots() == [])
        try machine.sandbox.configure(sessions: #"{"backend": "postgres", "url": "host=/nowhere", "key": "tpm"}"#)
        await expectError(.configuration, saying: "one machine") { _ = try await machine.open() }
    }

    @Test func aWrongPINForAMigrationIsSentOnce() async throws {
        let machine = try await Machine(key: "tpm")
        let stores = try await machine.fill(passphrase: pin)
        try await stores.lockAll()
        var target = stores.configuration
        target.sessions.key = "file"
        // The software TPM locks out at the third.
        for _ in 0..<2 {
            await expectError(.wrongKey) {
                try await Stores.migrate(
                    from: stores.configuration, to: target, plugins: Backend.plugins,
                    options: MigrationOptions(sourcePassphrase: Secret("0")))
            }
        }
        try await stores.unlock(UnlockRequest(passphrase: pin))
    }
}
