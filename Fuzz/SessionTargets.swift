import FoundationEssentials
import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthSealing

/// What is stored beside sessions, and the cursors that callers hand back.
extension FuzzTarget {
    static let sessionTargets: [FuzzTarget] = [
        browserRecord, events, eventCursor, pageCursor, pendingSignIn, retryState,
    ]

    private static let now: Date = Date(timeIntervalSince1970: 1_800_000_000)
    private static let timeouts: BrowserTimeouts = BrowserTimeouts(idle: .seconds(1800), lifetime: .seconds(86_400))

    /// A browser session's record is its details, so this covers their encoding too.
    private static let browserRecord: FuzzTarget = FuzzTarget(name: "browser-record") {
        var record: BrowserRecord = BrowserRecord(
            try SecretID(service: "s", account: "a"), of: try AccountID("ada"), named: "Firefox",
            details: sampleDetails,
            at: now)
        record.renew(at: now, under: timeouts)
        return [record.details.encoded]
    } run: { bytes in
        let id: SecretID = try SecretID(service: "s", account: "a")
        var record: BrowserRecord = try BrowserRecord(
            id, stored: SecretDetails(encoded: Secret(bytes: bytes), of: "input"), version: nil)
        _ = (record.expiry(under: timeouts), record.isDueForRenewal(at: now, under: timeouts))
        record.renew(at: now, under: timeouts)
        try require("a renewed record is of the same device and user") {
            let details: SecretDetails = try SecretDetails(encoded: Secret(bytes: record.details.encoded), of: "output")
            let again: BrowserRecord = try BrowserRecord(id, stored: details, version: nil)
            return again.device == record.device && again.account == record.account
        }
    }

    private static let events: FuzzTarget = FuzzTarget(name: "events") {
        let event: SessionEvent = SessionEvent(
            kind: .signedOut, account: try AccountID("ada"), device: DeviceID(generation: Generation()))
        return [
            [nil, EventRecord(event)].flatMap { EventFile.line(of: LoggedEvent(position: 7, mark: 255, record: $0)) }
        ]
    } run: { bytes in
        let found: [LoggedEvent] = EventFile.events(in: bytes)
        let again: [LoggedEvent] = EventFile.events(in: found.flatMap(EventFile.line))
        try require("events read back as written") {
            found.elementsEqual(again) {
                ($0.position, $0.mark) == ($1.position, $1.mark) && $0.record?.event == $1.record?.event
            }
        }
    }

    private static let eventCursor: FuzzTarget = FuzzTarget(name: "event-cursor") {
        texts("oldest", "12-9f3a", "9223372036854775806-ffffffffffffffff")
    } run: { bytes in
        guard let cursor = EventCursor(String(decoding: bytes, as: UTF8.self)) else { return }
        try require("a cursor reads back, and has a successor") {
            EventCursor(cursor.description) == cursor && cursor.position < .max
        }
    }

    private static let pageCursor: FuzzTarget = FuzzTarget(name: "page-cursor") {
        texts("after ada", RowPlace(epoch: 7, step: 1, after: Array(1...16)).cursor.description)
    } run: { bytes in
        let cursor: PageCursor = PageCursor(String(decoding: bytes, as: UTF8.self))
        if let place = try? RowPlace(cursor) {
            return try require("a place reads back as written") { try RowPlace(place.cursor).cursor == place.cursor }
        }
        let page: Page<String> = try Page(of: ["ada", "bo", "산책"], after: cursor, limit: 1) { $0 }
        try require("a listing moves on") { page.next != cursor }
    }

    private static let pendingSignIn: FuzzTarget = FuzzTarget(name: "pending-sign-in") {
        let writer: RecordWriter = RecordWriter()
        writer.byte(1)
        let issuer: String = Issuer(OAuthSettings(issuer: "https://id.example.com?a=b", clientID: "walks")).json.text
        for text in ["ada", "default", issuer, "https://example.com/back", "verifier"] { writer.field(text) }
        return [writer.plainBytes()]
    } run: { bytes in
        guard let issuer = try PendingSignIn(decoding: Secret(bytes: bytes)).issuer else { return }
        try require("an issuer reads back as written") { Issuer(json: issuer.json) == issuer }
    }

    private static let retryState: FuzzTarget = FuzzTarget(name: "retry-state") {
        [RetryState(failures: 2, at: now, pause: 1.5, error: StoreError(.server, "No."), settings: "a").json.bytes]
    } run: { bytes in
        guard let state = RetryState(json: try JSON(parsing: bytes, of: "input")) else { return }
        _ = state.refusal(state.remaining(at: now))
        try require("a pause ends, and reads back as written") {
            state.remaining(at: now) <= state.pause && RetryState(json: state.json)?.pause == state.pause
        }
    }
}
