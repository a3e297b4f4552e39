#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// What a widget shows: one value, replaced as a whole. It never holds a secret.
public struct WidgetSnapshot: Hashable, Sendable {
    /// What the widget should make of the content. Later releases may add states.
    public struct State: Hashable, Sendable, CustomStringConvertible {
        /// The state's name, as in JSON.
        public let description: String

        /// The content is there to be shown.
        public static let signedIn: State = State(description: "signedIn")
        /// Nobody is signed in.
        public static let signedOut: State = State(description: "signedOut")
        /// The content is on its way.
        public static let loading: State = State(description: "loading")
    }

    /// The version of the app's own content type.
    public var schemaVersion: Int
    /// Set by the store, and higher at each publish. Zero before the first.
    public internal(set) var revision: Int64 = 0
    /// What the widget should make of the content.
    public var state: State
    /// When the content was made. It is stored to the millisecond.
    public var generatedAt: Date
    /// When the content stops being worth showing.
    public var expiresAt: Date?
    /// The session with which the snapshot ends. One without an owner survives a sign-out.
    public var owner: SnapshotOwner?
    /// The files that belong to the snapshot, by name. Add one with ``attach(_:as:)``.
    public package(set) var attachments: [String: SnapshotAttachment] = [:]
    package internal(set) var json: JSON
    /// In a migration's copy, the original's revision. A stored snapshot that is as new stays.
    var originalRevision: Int64?

    /// Makes a snapshot of any encodable content, of at most 1 MiB as JSON. Dates are written in ISO 8601.
    public init(
        content: some Encodable, schemaVersion: Int = 1, state: State = .signedIn, generatedAt: Date = Date(),
        expiresAt: Date? = nil, owner: SnapshotOwner? = nil
    ) throws {
        self.init(state: state, schemaVersion: schemaVersion, generatedAt: generatedAt, owner: owner)
        self.expiresAt = expiresAt
        try setContent(try JSON(encoding: content, of: "snapshot"))
    }

    /// Makes a snapshot with no content, such as a loading one.
    public init(state: State, schemaVersion: Int = 1, generatedAt: Date = Date(), owner: SnapshotOwner? = nil) {
        self.state = state
        self.schemaVersion = schemaVersion
        self.generatedAt = generatedAt
        self.owner = owner
        json = .null
    }

    /// The content as JSON. It is `null` in a snapshot that has none.
    public var content: Data { Data(json.bytes) }

    /// Whether ``expiresAt`` has passed.
    public func isExpired(at now: Date = Date()) -> Bool { expiresAt.map { $0 <= now } ?? false }

    /// Decodes the content.
    public func decode<Content: Decodable>(_ type: Content.Type) throws -> Content {
        try json.decode(type, of: "snapshot")
    }

    package mutating func setContent(_ content: JSON) throws {
        try Limits.check(content.bytes.count, of: "snapshot", against: Limits.snapshot)
        json = content
    }
}
