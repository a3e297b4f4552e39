import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import Keyberth

@Suite struct ImportTests {
    @Test(arguments: [Backend.vault, .keyring, .postgres])
    func aDifferingSecretIsReplacedOnlyOnRequest(_ backend: Backend) async throws {
        let running = try await backend.start()
        let shell = try Shell.on(running)
        try await shell.run("secret", "set", "B", "--label", "kept", input: "old")
        try await shell.run("secret", "set", "C", input: "3")
        try await shell.run("secret", "set", "D", "--expires-in", "0", input: "expired")
        let file = try shell.sandbox.write("\u{FEFF}export A='1\r\n1'\r\nB=2 # new\r\nC=3\r\nD=4", to: ".env")
        try await shell.run("secret", "import", file).fails(1, saying: "change B.", "--replace")
        try await shell.run("secret", "list").succeeds(printing: "B\nC\n")

        let result = try await shell.run("secret", "import", file, "--replace", "--json").json
        #expect(["added", "replaced", "unchanged"].map { result[$0]?.text } == [#"["A","D"]"#, #"["B"]"#, #"["C"]"#])
        #expect((result["warning"]?.string?.contains("encoded value for line 1") == true) == (backend == .keyring))
        try await shell.run("secret", "get", "A").succeeds(printing: "1\n1")
        let replaced = try await shell.run("secret", "get", "B", "--json").json
        #expect(replaced["base64"] == .string("Mg==") && replaced["label"] == .string("kept"))
        try await running.lock()
        try await shell.run("secret", "import", file).fails(4)
    }

    @Test func aBadFileStoresNothing() async throws {
        let shell = try Shell()
        let outcome = try await shell.run("secret", "import", "-", input: "A=1\nB='hunter2\nhunter2\nhunter2")
        outcome.fails(2, saying: "Nothing was stored", "Line 2", "Line 3", "same goes for line 4")
        #expect(!outcome.errors.contains("hunter2"))
        try await shell.run("secret", "import", "-", input: "# empty").fails(2, saying: "no line")
        try await shell.run("secret", "import", "\(shell.home)/absent").fails(2, saying: "absent")
        try await shell.run("secret", "import", "/dev/zero").fails(2, saying: "limit")
        try await shell.run("secret", "list").succeeds(printing: "")
    }

    @Test func nothingIsExpandedAndOptionsApplyToAll() async throws {
        let shell = try Shell()
        let outcome = try await shell.run("secret", "import", "-", "--service", "shop", input: "A=$(id)$HOME")
        #expect(outcome.status == 0 && outcome.errors.contains("as it is written in line 1"))
        try await shell.run("secret", "import", "-", "--service", "shop", "--portable", input: "A='$(id)$HOME'")
            .succeeds()
        try await shell.run("run", "--service", "shop", "--secret", "A=A", "--", "printenv", "A")
            .succeeds(printing: "$(id)$HOME\n")
        #expect(try await shell.run("secret", "list", "--json").json.elements?.first?["thisDeviceOnly"] == .bool(false))
    }

    @Test func aSealedStoreTakesNoneIfItRefusesOne() async throws {
        let shell = try Shell()
        try await shell.run("secret", "set", "A", "--protection", "always", input: "old")
        try await shell.run("lock", "--all")
        try await shell.run("secret", "import", "-", "--replace", input: "A=new\nB=2").fails(4)
        try await shell.run("secret", "get", "A").succeeds(printing: "old")
    }

    @Test func theKeyringIsPutBackAfterAFailureHalfway() async throws {
        let running = try await Backend.keyring.start()
        let items = try await running.open().secrets
        let ids = try ["A", "B", "C"].map { try SecretID(service: Sandbox.app, account: $0) }
        try await items.save(Secret("old"), for: ids[0], options: SecretOptions(label: "kept"))
        let old = try await items.read(ids[0]).get()
        // A rival adds C between the look and the write, when the others are stored already.
        let rival = Interrupted(store: items.store, at: ids[2])
        let raced = SecretItems(
            defaultService: Sandbox.app, store: rival, defaults: items.defaults, fence: items.fence, isShared: false,
            record: items.record,
            probe: items.probe, timeout: items.timeout, now: items.now, didSaveExpiring: {}, authenticate: nil,
            needs: { StoreNeeds() })
        let error = await #expect(throws: StoreError.self) {
            try await raced.saveTogether(
                zip(ids, [old, nil, nil]).map { .init(Secret("new"), for: $0, over: $1) }, options: SecretOptions())
        }
        #expect(error?.code == .conflict)
        #expect(try await items.read(ids[0]).get()?.details == old?.details)
        for (id, value) in zip(ids, ["old", nil, "rival"]) {
            #expect(try await items.read(id).get()?.value.revealText() == value)
        }
    }

    @Test(arguments: [SIGTERM, SIGKILL])
    func onTheKeyringASignalWaitsForTheEndAndASecondRunMendsAKill(_ signal: Int32) async throws {
        let running = try await Backend.keyring.start()
        let (items, text) = (try await running.open().secrets, (1...30).map { "K\($0)=v\n" }.joined())
        let process = try running.sandbox.start(["secret", "import", "-"], input: Array(text.utf8))
        try await waitUntil("the first secret") { try await !items.list().isEmpty }
        process.signal(signal)
        #expect([0, 128 + signal].contains(try await process.wait().status))
        if signal == SIGKILL { try await running.sandbox.keyberth("secret", "import", "-", input: text).succeeds() }
        #expect(try await items.list().count == 30)
    }

    @Test(arguments: [Backend.vault, .postgres]) func theLargestFileFitsInOneCommit(_ backend: Backend) async throws {
        let running = try await backend.start()
        let text = (1...1000).map { "K\($0)=v\n" }.joined()
        try await running.sandbox.keyberth("secret", "import", "-", input: text + "Z=1").fails(2, saying: "Split it")
        try await running.sandbox.keyberth("secret", "import", "-", input: text).succeeds()
        #expect(try await running.open().secrets.list().count == 1000)
    }

    @Test func setWarnsOnlyWhenOtherClientsWouldSeeAnEncodedValue() async throws {
        let running = try await Backend.keyring.start()
        let shell = try Shell.on(running)
        for (value, words) in [("plain text", nil), ("echoed\n", "line ending"), ("grüße", "plain ASCII")] {
            let errors = try await shell.run("secret", "set", "name", input: value).errors
            let seen = try await shell.script("secret-tool lookup service \(Sandbox.app) username name").output
            #expect(words.map(errors.contains) ?? errors.isEmpty, "\(errors)")
            #expect((seen == value) == errors.isEmpty)
        }
        #expect(try await Shell().run("secret", "set", "name", input: "echoed\n").errors == "")
    }
}

/// A store in which someone else writes one item just before the caller does.
private struct Interrupted: SecretStore {
    let store: any SecretStore
    let at: SecretID

    var capabilities: Capabilities { store.capabilities }

    func read(_ id: SecretID) async throws -> ReadOutcome<StoredSecret> { try await store.read(id) }

    func write(_ value: Secret, to id: SecretID, details: SecretDetails, expecting expected: SecretVersion?)
        async throws -> SecretVersion
    {
        if id == at { try await store.write(Secret("rival"), to: id, details: details, expecting: nil) }
        return try await store.write(value, to: id, details: details, expecting: expected)
    }

    func remove(_ id: SecretID, expecting expected: SecretVersion?) async throws {
        try await store.remove(id, expecting: expected)
    }

    func list(service: String?, account: String?) async throws -> [SecretListing] {
        try await store.list(service: service, account: account)
    }
}
