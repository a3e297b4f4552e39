import KeyberthBus
import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthPostgres
@testable import KeyberthSecretService

/// Addresses, and the small files that say where a store is.
extension FuzzTarget {
    static let settingTargets: [FuzzTarget] = [
        connectionString, busAddress, backendRecord, collectionNote, postgresPlaces, lockState,
    ]

    private static let connectionString: FuzzTarget = FuzzTarget(name: "connection-string") {
        texts(
            "postgresql://ada:hunter22@db.example.com:5432/walks?sslmode=require&password=a&user=a@b",
            #"host=db.example.com password = 'a\' b' dbname=walks"#, "redis://:hunter22@example.com/0")
    } run: { bytes in
        let text: String = String(decoding: bytes, as: UTF8.self)
        _ = ConnectionString.passwords(in: text)
        guard let bare = ConnectionString.withoutPasswords(text) else { return }
        try require("no password is recorded") { !bare.lowercased().contains("password=") }
        try require("an unchanged string gets its password back") {
            bare.isEmpty || ConnectionString.restoring(bare, from: text) == text
        }
        _ = ConnectionString.restoring(bare + "x", from: text)
    }

    /// The addresses are only parsed. Nothing connects to them.
    private static let busAddress: FuzzTarget = FuzzTarget(name: "bus-address") {
        texts("autolaunch:;unix:path=/a%20b,guid=0f;unixexec:path=a;nonce-tcp:host=example.com,port=1")
    } run: { bytes in
        let text: String = String(decoding: bytes, as: UTF8.self)
        let kept: String = BusAddress.session(in: ["DBUS_SESSION_BUS_ADDRESS": text])?.text ?? ""
        try require("no transport that starts a program is kept") {
            kept.utf8.split(separator: UInt8(ascii: ";")).allSatisfy { entry in
                ["unix:", "tcp:", "nonce-tcp:"].contains { entry.starts(with: $0.utf8) }
            }
        }
        try require("a path stays one value") {
            !BusAddress(socket: text, name: "bus").text.utf8.dropFirst(10).contains(where: ";,=".utf8.contains)
        }
    }

    private static let backendRecord: FuzzTarget = FuzzTarget(name: "backend-record") {
        var settings: BackendSettings = BackendSettings(backend: "postgres")
        (settings.url, settings.keyFile) = ("postgresql://ada:hunter22@db.example.com/walks", "/a.key")
        settings.options = ["schema": "walks", "password": "a"]
        return [RecordedSettings(settings).json.bytes] + texts(#"{"backend":"vault","key":"passphrase"}"#)
    } run: { bytes in
        let record: BackendRecord = BackendRecord(try Scratch.context())
        try Scratch.write(bytes, to: record.path)
        _ = FileSignature.backendRecord.verdict(on: record.path)
        guard let found = try waitFor({ try await record.read() }) else {
            throw Violation(rule: "a file is not missing")
        }
        _ = (found.namesSameStore(as: found.settings), found.completed(from: found.settings))
        try Scratch.write(found.json.bytes, to: record.path)
        try require("a record reads back as written") {
            try waitFor { try await record.read() }?.settings == found.settings
        }
    }

    private static let collectionNote: FuzzTarget = FuzzTarget(name: "keyring-notes") {
        try files("Tests/Fixtures/keyring/format-1/spool-key.json")
            + texts(#"{"format":1,"provider":"gnome-keyring","path":"/a","label":"Login","publicKey":"0f5a"}"#)
    } run: { bytes in
        let key: PendingKey = PendingKey(folder: Scratch.folder, group: "walks", timeout: .seconds(60))
        let notes: NoteFiles = NoteFiles(main: key.path, spare: key.replacedPath, timeout: .seconds(60))
        try Scratch.write(bytes, to: key.path)
        let publicKey: [UInt8]? = try waitFor {
            _ = try await notes.read()
            return try await key.publicKey()
        }
        try require("a key that passes its check has its size") { publicKey?.count ?? 32 == 32 }
    }

    private static let postgresPlaces: FuzzTarget = FuzzTarget(name: "postgres-places") {
        texts("9f3a 7301.16384.16390 f16390 -12")
    } run: { bytes in
        for place in String(decoding: bytes, as: UTF8.self).split(separator: "\n").compactMap(Place.init) {
            try require("a place reads back as written") { Place(line: place.line.dropLast())?.origin == place.origin }
        }
    }

    private static let lockState: FuzzTarget = FuzzTarget(name: "lock-state") {
        let path: String = "\(Scratch.folder)/seed.lock-state"
        try LockFlag(path).set(.beforeFirstUnlock)
        return try files(path)
    } run: { bytes in
        let path: String = "\(Scratch.folder)/vault.lock-state"
        try Scratch.write(bytes, to: path)
        let flag: LockFlag = LockFlag(path)
        _ = try flag.state()
        try flag.set(.locked)
        try require("a lock holds, whatever the file held") { try flag.state() != .unlocked }
    }
}
