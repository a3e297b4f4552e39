import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@testable import KeyberthSealing

@Suite struct KeySlotTests {
    private let passphrase = Secret("first passphrase")

    @Test(arguments: ["file", "passphrase", "tpm"])
    func theCodeAndTheDataAloneGiveEverythingOnAnotherMachine(under key: String) async throws {
        let old = try await Machine(key: "passphrase")
        let stores = try await old.fill(passphrase: passphrase)
        let (code, slot) = try await stores.addRecoveryCode(passphrase: passphrase)
        try await stores.rekey(passphrase: passphrase)
        try await stores.changePassphrase(from: passphrase, to: Secret("forgotten"))
        #expect(try await stores.keySlots().map(\.id) == ["passphrase", slot.id])
        #expect(try old.sandbox.files(containing: try #require(code.revealText())).isEmpty)

        let new = try await Machine(key: key)
        try await new.copy(from: old, withKeys: false)
        #expect(Set(try await new.answers()).isDisjoint(with: Machine.contents + ["missing"]))
        let report = try await new.open().recover(with: code, passphrase: key == "passphrase" ? passphrase : nil)
        #expect(report.damaged == 0)
        #expect(try await new.answers() == Machine.contents)
        #expect(try await new.open().keySlots().map(\.id) == [key, slot.id])
        #expect(try await new.open().examine().allSatisfy { $0.severity == .ok })

        // The code has followed the new device key too.
        let third = try await Machine(key: "file")
        try await third.copy(from: new, withKeys: false)
        try await third.open().recover(with: code)
        #expect(try await third.answers() == Machine.contents)
    }

    @Test(arguments: [nil, "rubbish"]) func keyFilesThatAreLostOrDamagedAreReplaced(by content: String?) async throws {
        let machine = try await Machine(key: "file")
        let code = try await machine.fill().addRecoveryCode().code
        for path in ["vault.key", "device.key"].map({ "\(machine.sandbox.keyFolder)/\($0)" }) {
            if let content { try machine.sandbox.write(content, to: path) } else { try Folder.remove(path) }
        }
        await expectError(.keyUnavailable, saying: "keyberth recover") { _ = try await machine.open().secrets.list() }
        try await machine.open().recover(with: code)
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func aRemovedCodeOpensNothingAfterTheRekey() async throws {
        let machine = try await Machine(key: "file")
        let stores = try await machine.fill()
        let (leaked, kept) = (try await stores.addRecoveryCode(), try await stores.addRecoveryCode())
        let store = try #require(stores.secretStores[0] as? SealedStore)
        let before = try #require(try await store.keeper.header()).keys.current
        let stolen = try #require(before.open(with: RecoveryCode(typed: leaked.code)))
        let keyset = try Keyset(before, base: stolen.root.keys(.base, deviceKey: nil), deviceKey: .failure(.closed))
        try await stores.removeKeySlot(leaked.slot.id.uppercased())
        await expectError(.wrongKey, saying: "typed correctly") { try await stores.recover(with: leaked.code) }
        #expect(try await store.holdsRecord(under: keyset) { _ in true })

        try await stores.rekey()
        try await stores.secrets.save(Secret("later"), for: item("later"))
        #expect(try await !store.holdsRecord(under: keyset) { _ in true })
        #expect(try await store.opens(withRecoveryCode: leaked.code) == false)
        // The device key would give the names and class D.
        let after = try #require(try await store.keeper.header()).keys.current
        let deviceKey = try #require(stolen.deviceKey)
        for (entry, opens) in [(before, true), (after, false)] {
            let parts = [(entry.underDeviceKey, "device"), (entry.wrappedDeviceKey, "wrapped device")]
            #expect(
                parts.contains { Cipher.open($0, key: deviceKey, binding: RootKeys.binding($1, entry.epoch)) != nil }
                    == opens)
        }
        try await stores.recover(with: kept.code)
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func theSourcesSlotStaysAndAChangeTakesItsKey() async throws {
        let machine = try await Machine(key: "passphrase")
        let stores = try await machine.fill(passphrase: passphrase)
        await expectError(.invalidInput, saying: "the last one") { try await stores.removeKeySlot("passphrase") }
        await expectError(.locked) { _ = try await stores.addRecoveryCode() }
        await expectError(.wrongKey) { _ = try await stores.addRecoveryCode(passphrase: Secret("no")) }
        let slot = try await stores.addRecoveryCode(passphrase: passphrase).slot
        await expectError(.invalidInput, saying: "daily use") { try await stores.removeKeySlot("passphrase") }
        await expectError(.invalidInput, saying: "no key slot") { try await stores.removeKeySlot("0000") }
        await expectError(.wrongKey) { try await stores.removeKeySlot(slot.id, passphrase: Secret("no")) }
        #expect(try await stores.keySlots().last == slot)

        let advisory = try await Machine(key: "file")
        try await advisory.fill().lockAll()
        await expectError(.beforeFirstUnlock) { _ = try await advisory.open().addRecoveryCode() }
    }

    @Test func aSlotThatWasAddedWithoutTheKeyIsNotFilledByARekey() async throws {
        let machine = try await Machine(key: "file")
        let stores = try await machine.fill()
        let store = try #require(stores.secretStores[0] as? SealedStore)
        var (stored, header) = try #require(try await store.keeper.header())
        let planted = try RootKeys().recoverySlot(for: RecoveryCode(), deviceKey: nil, at: Date())
        header.current.slots.append(planted)
        try #require(try await store.storage.replaceHeader(stored, with: header.stored))
        await expectError(.damaged, saying: "key remove \(planted.listing.id)") { try await stores.rekey() }
        try await stores.removeKeySlot(planted.listing.id)
        try await stores.rekey()
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func theHeaderIsOfVersionTwoOnlyWhileItMustBeAndKeepsWhatItDoesNotKnow() async throws {
        let machine = try await Machine(key: "file")
        let stores = try await machine.fill()
        let store = try #require(stores.secretStores[0] as? SealedStore)
        let slot = try await stores.addRecoveryCode().slot
        #expect(try await store.storage.header()?.bytes.first == 2)
        try await stores.removeKeySlot(slot.id)
        try await stores.rekey()
        var (stored, header) = try #require(try await store.keeper.header())
        #expect(stored.bytes.first == 1)
        (header.current.unknown, header.current.slots[0].unknown) = ([1, 2], [3])
        try #require(try await store.storage.replaceHeader(stored, with: header.stored))
        try await stores.rekey()
        let entry = try #require(try await store.keeper.header()).keys.current
        #expect(entry.unknown == [1, 2] && entry.slots[0].unknown == [3])
    }

    @Test func oneCodeServesTheAccessGroupsToo() async throws {
        let groups = #""accessGroups": ["com.example.family"]"#
        let (old, new) = (try await Machine(key: "file", more: groups), try await Machine(key: "file", more: groups))
        let code = try await old.fill().addRecoveryCode().code
        try await old.open().secrets(in: "com.example.family").save(Secret("shared"), for: item("pin"))
        try await new.copy(from: old, withKeys: false)
        try await new.open().recover(with: code)
        #expect(
            try await new.open().secrets(in: "com.example.family").read(item("pin")).get()?.value == Secret("shared"))
    }

    @Test func anotherAppsCodeChangesNoSharedGroup() async throws {
        let machine = try await Machine(key: "file", more: #""accessGroups": ["family"]"#)
        try await machine.fill()
        let other = try machine.sandbox.write(#"{"app": "other", "accessGroups": ["family"]}"#, to: "other.json")
        let code = try await ChildProcess.run(
            [Products.command, "--config", other, "key", "add", "recovery"], environment: machine.sandbox.environment)
        try #require(code.status == 0, "\(code.errors)")
        #expect(try await machine.sandbox.keyberth("key", "list").errors.contains("only shared access groups"))
        let outcome = try await machine.sandbox.keyberth("recover", input: code.output)
        #expect(outcome.status == 6 && outcome.errors.contains("nothing was changed"))
    }

    @Test func aGroupWithAnotherPassphraseStopsOnlyItsOwnCommands() async throws {
        let machine = try await Machine(key: "passphrase")
        let code = try await machine.fill(passphrase: passphrase).addRecoveryCode(passphrase: passphrase).code
        try machine.use("passphrase", more: #""accessGroups": ["family"]"#)
        try await machine.open().initialize(passphrase: passphrase)
        try await machine.open().recover(with: code, passphrase: Secret("another"))
        try await machine.open().lockAll()
        let option = "--passphrase-file=\(try machine.sandbox.write("another", to: "passphrase.txt"))"
        let token = try await machine.sandbox.keyberth("token", "ada.lovelace", option)
        #expect(token.output == "token-of-ada\n" && token.errors.contains("stays locked"))
        #expect(try await machine.sandbox.keyberth("secret", "get", "x", "--group", "family", option).status == 6)
    }

    @Test func theErrorOfALostGroupDoesNotAdviseErasingTheApp() async throws {
        let machine = try await Machine(key: "file", more: #""accessGroups": ["family"]"#)
        try await machine.sandbox.keyberth("secret", "set", "x", "--group", "family", input: "1")
        try FileManager.default.removeItem(atPath: "\(Folder.parent(of: machine.sandbox.dataFolder))/keyberth-groups")
        let outcome = try await machine.sandbox.keyberth("secret", "get", "x", "--group", "family")
        #expect(outcome.status == 6 && !outcome.errors.contains("erase"), "\(outcome.errors)")
    }

    @Test(arguments: [false, true]) func aKeyBehindALinkIsNeitherEncryptedNorInTheWay(isLost: Bool) async throws {
        let machine = try await Machine(key: "file")
        let (sandbox, code) = (machine.sandbox, try await machine.fill().addRecoveryCode().code)
        let folder = Folder.parent(of: try sandbox.write("text", to: "\(sandbox.home.path)/private/note"))
        try FileManager.default.moveItem(atPath: "\(sandbox.keyFolder)/vault.key", toPath: "\(folder)/key")
        try FileManager.default.createSymbolicLink(
            atPath: "\(sandbox.keyFolder)/vault.key", withDestinationPath: "\(folder)/key")
        #expect(try await sandbox.keyberth("file", "protect", folder).status == 2)
        #expect(try await sandbox.keyberth("file", "put", "key", "--folder", folder, input: "x").status == 2)
        #expect(try await sandbox.keyberth("file", "delete", "key", "--folder", folder).status == 2)
        #expect(try await sandbox.keyberth("file", "put", "note", "--folder", folder, input: "x").status == 0)
        #expect(try await machine.answers() == Machine.contents)
        if isLost { try Folder.remove("\(folder)/key") }
        try await machine.open().recover(with: code)
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func anItemThatRequiresAPassphraseIsNotRecoveredOntoAFile() async throws {
        let machine = try await Machine(key: "passphrase")
        let stores = try await machine.fill(passphrase: passphrase)
        try await stores.secrets.save(
            Secret("v"), for: item("strict"), options: SecretOptions(requiresPassphrase: true))
        let code = try await stores.addRecoveryCode(passphrase: passphrase).code
        try machine.use("file")
        await expectError(.unsupported, saying: "require a passphrase") { try await machine.open().recover(with: code) }
        try machine.use("passphrase")
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func aPassphraseThatARecoveryDropsIsNotDroppedSilently() async throws {
        let (old, new) = (try await Machine(key: "passphrase"), try await Machine(key: "file"))
        let code =
            try await old.fill(passphrase: passphrase).addRecoveryCode(passphrase: passphrase).code.revealText() ?? ""
        try await new.copy(from: old, withKeys: false)
        let file = try new.sandbox.write("another", to: "passphrase.txt")
        #expect(try await new.sandbox.keyberth("recover", "--new-passphrase-file", file, input: code).status == 2)
        let outcome = try await new.sandbox.keyberth("recover", input: code)
        #expect(outcome.status == 0 && outcome.errors.contains("There was a passphrase"))
    }

    @Test func aFleetsLostKeyIsReplaced() async throws {
        let running = try await Backend.postgres.start()
        try await running.open().secrets.save(Secret("v"), for: item("pin"))
        let code = try await running.open().addRecoveryCode().code
        try running.sandbox.write(String(repeating: "c3", count: 32), to: "shared.key")
        await expectError(.wrongKey, saying: "keyberth recover") { _ = try await running.open().secrets.list() }
        try await running.open().recover(with: code)
        #expect(try await running.replica().open().secrets.read(item("pin")).get()?.value == Secret("v"))
    }

    @Test func theCommandsDoItAll() async throws {
        let (old, new) = (try await Machine(key: "file"), try await Machine(key: "passphrase"))
        try await old.fill()
        let added = try await old.sandbox.keyberth("key", "add", "recovery")
        let code = added.output.trimmingCharacters(in: .newlines)
        #expect(code.count == 39 && !added.errors.contains(code))
        let lines = try await old.sandbox.keyberth("key", "list").output.split(separator: "\n")
        #expect(lines.map { $0.split(separator: "\t")[1] } == ["file", "recovery"])

        let file = try new.sandbox.write("another\n", to: "passphrase.txt")
        let empty = try await new.sandbox.keyberth("recover", "--passphrase-file", file, input: code)
        #expect(empty.status == 2 && empty.errors.contains("nothing to recover"))
        try await new.copy(from: old, withKeys: false)
        #expect(try await new.sandbox.keyberth("recover", input: String(code.dropFirst())).status == 2)
        #expect(try await new.sandbox.keyberth("recover", input: RecoveryCode().text.revealText() ?? "").status == 6)
        #expect(
            try await new.sandbox.keyberth("recover", "--passphrase-file", file, input: code.lowercased()).status == 0)
        #expect(
            try await new.sandbox.keyberth("token", "ada.lovelace", "--passphrase-file", file).output
                == "token-of-ada\n")

        let mistaken = try await old.sandbox.keyberth("key", "remove", code)
        #expect(mistaken.status == 2 && !mistaken.errors.contains(code))
        #expect(try await old.sandbox.keyberth("key", "remove", String(lines[1].prefix(8))).status == 0)
        #expect(try await old.sandbox.keyberth("key", "remove", "file").status == 2)
        #expect(try await old.sandbox.keyberth("key", "list").output == "file\tfile\n")
    }

    @Test func aRecoveryOntoAnotherKeyFileWarnsOfTheGroupsOtherApps() async throws {
        let sandbox = try Sandbox()
        let key = try sandbox.write(String(repeating: "5a", count: 32), to: "own.key")
        try sandbox.configure(sessions: #"{"keyFile": "\#(key)"}"#, more: #""accessGroups": ["family"]"#)
        let code = try await sandbox.keyberth("key", "add", "recovery").output
        #expect(try await !sandbox.keyberth("recover", input: code).errors.contains("other apps"))
        try sandbox.write(String(repeating: "6b", count: 32), to: key)
        #expect(try await sandbox.keyberth("recover", input: code).errors.contains("other apps"))
    }
}
