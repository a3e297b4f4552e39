import FoundationEssentials
import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthCLI
@testable import KeyberthPreferences

/// What people and other programs write.
extension FuzzTarget {
    static let textTargets: [FuzzTarget] = [json, configuration, tokenReply, arguments, snapshot, preferences, audit]

    private static let json: FuzzTarget = FuzzTarget(name: "json") {
        try files("Tests/Fixtures/preferences/preferences/standard.json")
            + texts("\u{FEFF}/* a */ [1.5e-3, -0, \"\\ud83d\\ude00\\n산책\", {\"a\": null,}, true] // b")
            + [[0xFF, 0xFE] + "{\"a\":[1]}".utf8.flatMap { [$0, 0] }]
    } run: { bytes in
        let value: JSON = try JSON(parsing: bytes, of: "input")
        try require("JSON reads back as written") { try JSON(parsing: value.bytes, of: "output") == value }
    }

    private static let configuration: FuzzTarget = FuzzTarget(name: "configuration") {
        try files("Fuzz/Seeds/keyberth.json")
    } run: { bytes in
        _ = try StoreConfiguration(parsing: bytes, at: "/keyberth.json", app: nil)
    }

    private static let tokenReply: FuzzTarget = FuzzTarget(name: "token-reply") {
        texts(
            #"{"access_token":"a","token_type":"Bearer","expires_in":3600,"refresh_token":"r","scope":"a b","x":[1]}"#,
            #"{"access_token":"a","expires_in":"1e3","error":null,"scope":["a"]}"#,
            #"{"access_token":"eyJ.eyJleHAiOjJlOSwiaWF0IjoxZTl9.s","expiry":"2027-01-15T08:00:00.5+09:00"}"#,
            #"{"access_token":"a",".expires":"Fri, 15 Jan 2027 08:00:00 GMT","created_at":1800000000}"#,
            "access_token=a%2Bb&expires_in=60&scope=a+b&refresh_token=r")
    } run: { bytes in
        _ = try? TokenResponse(Secret(bytes: bytes), isLive: true).newSession(askedAt: Date(), serverTime: nil)
        let session: AuthSession = try AuthSession(
            tokenResponse: Secret(bytes: bytes), receivedAt: Date(timeIntervalSince1970: 1_800_000_000))
        try require("an accepted reply can be stored") {
            try SessionRecord(decoding: SessionRecord(session).encoded()).session == session
        }
    }

    /// The arguments are separated by NUL. They are parsed, and the command is not run.
    private static let arguments: FuzzTarget = FuzzTarget(name: "arguments") {
        texts(
            "--app\0a\0secret\0set\0--protection=always\0--attribute\0k=v\0--\0-name", "help\0token",
            "--json\0migrate\0--to\0new.json", "prefs\0set\0goal\0-1")
    } run: { bytes in
        let words: [ArraySlice<UInt8>] = bytes.split(separator: 0, omittingEmptySubsequences: false)
        let parsed: Arguments = try Arguments(words.map { String(decoding: $0, as: UTF8.self) })
        guard let command = parsed.command, !parsed.has(.help), !parsed.has(.version) else { return }
        try require("a command gets all its operands") { parsed.operands.count == command.operands.count }
    }

    private static let snapshotFile: String = "Tests/Fixtures/preferences/widgets/snapshots.json"

    private static let snapshot: FuzzTarget = FuzzTarget(name: "snapshot") {
        try files(snapshotFile).flatMap { try JSON(parsing: $0, of: "seed")["snapshots"]?.members ?? [] }
            .map(\.value.bytes)
    } run: { bytes in
        let snapshot: WidgetSnapshot = try WidgetSnapshot(envelope: JSON(parsing: bytes, of: "input"), in: "/")
        try require("a snapshot that was read can be written") {
            try WidgetSnapshot(envelope: snapshot.envelope, in: "/").revision == snapshot.revision
        }
        try require("revisions rise") { snapshot.blanked().revision > snapshot.revision }
    }

    private static let preferences: FuzzTarget = FuzzTarget(name: "preferences") {
        try files(snapshotFile, "Tests/Fixtures/preferences/preferences/standard.json")
    } run: { bytes in
        do {
            try rewrite(bytes, in: Document<JSONText>.Layout(section: "values") { $0 })
        } catch is StoreError {
            try rewrite(bytes, in: Document.Layout(section: "snapshots", decode: AttachmentFolder(in: "/").snapshot))
        }
    }

    private static func rewrite<Value>(_ bytes: [UInt8], in layout: Document<Value>.Layout) throws {
        let document: Document<Value> = try Document(parsing: bytes, layout: layout, path: "input", reusing: nil)
        try require("a rewritten file keeps its names") {
            try Document(parsing: document.bytes(in: layout), layout: layout, path: "output", reusing: document).names
                == document.names
        }
    }

    private static let audit: FuzzTarget = FuzzTarget(name: "audit") {
        try files(in: "Fuzz/Seeds/audit")
    } run: { bytes in
        var file: PlainFile = try PlainFile(parsing: bytes, of: "input")
        guard try !file.markCredentials().isEmpty, !file.root.isCredential else { return }
        let rewritten: [UInt8] = try file.rewritten(of: "input")
        try require("the file is well formed after a move") {
            _ = try PlainFile(parsing: rewritten, of: "output")
            return true
        }
    }
}
