import Keyberth
import KeyberthTestSupport
import Testing

@Suite struct ListAndWaybarTests {
    let sandbox: Sandbox

    init() throws { sandbox = try Sandbox.configured() }

    private func waybar() async throws -> String {
        try await sandbox.keyberth("snapshot", "get", "today", "--format", "waybar").output
    }

    @Test func theListsGiveNamesInOrder() async throws {
        #expect(try await sandbox.keyberth("snapshot", "list", "--json").output == "[]\n")
        #expect(try await sandbox.keyberth("prefs", "list").output == "")
        try await sandbox.keyberth("snapshot", "publish", "b", input: #""private""#)
        try await sandbox.keyberth("snapshot", "publish", "a\n", "--expires-in", "0", input: "1")
        #expect(try await sandbox.keyberth("snapshot", "list").output == "a\\u{a}\texpired\nb\tcurrent\n")
        let json = try await sandbox.keyberth("snapshot", "list", "--json").output
        #expect(json.contains(#"{"widget":"b","status":"current","schemaVersion":1,"#) && !json.contains("private"))

        try await sandbox.keyberth("prefs", "set", "units", #""km""#, "--suite", "s")
        try await sandbox.keyberth("prefs", "set", "goal", "1.50", "--suite", "s")
        #expect(try await sandbox.keyberth("prefs", "list", "--suite", "s").output == "goal\t1.50\nunits\t\"km\"\n")
        #expect(
            try await sandbox.keyberth("prefs", "list", "--suite", "s", "--json").output
                == #"[{"key":"goal","value":1.50},{"key":"units","value":"km"}]"# + "\n")
    }

    @Test(arguments: [
        (
            #"{"text": "A & B", "class": "low", "alt": "sun"}"#,
            #"{"text":"A &amp; B","class":["low","current"],"alt":"sun"}"#
        ),
        (#"{"text": 3, "class": ["a", 1, "", "b"]}"#, #"{"text":"3","class":["a","b","current"],"alt":"current"}"#),
        (#"{"title": "T", "text": "body", "class": null}"#, #"{"text":"T","class":"current","alt":"current"}"#),
    ])
    func waybarGetsTheContentsOwnMembers(_ content: String, _ line: String) async throws {
        try await sandbox.keyberth("snapshot", "publish", "today", input: content)
        #expect(try await waybar() == line + "\n")
    }

    @Test(arguments: ["preferences", "vault"]) func keptContentStillEndsWithItsSession(_ backend: String) async throws {
        try sandbox.configure(snapshots: #"{"backend": "\#(backend)"}"#)
        let stores = try await sandbox.open()
        _ = try await stores.signIn("ada")
        try await sandbox.keyberth("snapshot", "publish", "today", "--account", "ada", input: #"{"text": "3 walks"}"#)
        #expect(try await sandbox.keyberth("snapshot", "publish", "today", "--loading", "--keep-content").status == 0)
        #expect(try await waybar() == #"{"text":"3 walks","class":"loading","alt":"loading"}"# + "\n")
        try await stores.sessions.remove(AccountID("ada"))
        #expect(try await waybar() == #"{"text":"","class":"signedOut","alt":"signedOut"}"# + "\n")
    }

    @Test func attachmentsAreKeptButNotWhatIsExpiredOrAnothers() async throws {
        let stores = try await sandbox.open()
        for name in ["ada", "bob"] { _ = try await stores.signIn(name) }
        let picture = try sandbox.write("picture", to: "a.png")
        let keep = ["snapshot", "publish", "today", "--loading", "--keep-content"]
        func after(_ first: [String], _ second: [String]) async throws -> WidgetSnapshot? {
            for arguments in [["snapshot", "publish", "today"] + first, second] {
                #expect(try await sandbox.start(arguments, input: Array("1".utf8)).wait().status == 0)
            }
            return try await stores.snapshots.read(.today).get()
        }
        let kept = try await after(["--attach", picture, "--schema-version", "2", "--expires-in", "3600"], keep)
        #expect(kept?.json == JSON(1) && kept?.schemaVersion == 2 && kept?.expiresAt != nil)
        #expect(try await kept?.attachments["a.png"]?.data().count == 7)
        #expect(try await after(["--expires-in", "0"], keep)?.json == .null)
        #expect(try await after(["--account", "ada"], keep + ["--account", "bob"])?.json == .null)
        #expect(try await after([], keep + ["--schema-version", "2"])?.json == .null)
        #expect(try await after([], keep.dropLast())?.json == .null)
        #expect(try await sandbox.keyberth("snapshot", "publish", "today", "--keep-content", input: "1").status == 2)
    }
}
