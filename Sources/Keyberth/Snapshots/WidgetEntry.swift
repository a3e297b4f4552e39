#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Which of its faces a widget should show. Later releases may add statuses.
public struct WidgetStatus: Hashable, Sendable, CustomStringConvertible {
    /// The status's name.
    public let description: String

    /// The content is there to be shown.
    public static let current: WidgetStatus = WidgetStatus(description: "current")
    /// The content is past its expiry.
    public static let expired: WidgetStatus = WidgetStatus(description: "expired")
    /// The content is on its way.
    public static let loading: WidgetStatus = WidgetStatus(description: "loading")
    /// Nobody is signed in.
    public static let signedOut: WidgetStatus = WidgetStatus(description: "signedOut")
    /// Nothing has been published.
    public static let missing: WidgetStatus = WidgetStatus(description: "missing")
    /// The store is locked, unreachable or slow.
    public static let unavailable: WidgetStatus = WidgetStatus(description: "unavailable")
    /// The stored snapshot is damaged, until the next publish.
    public static let damaged: WidgetStatus = WidgetStatus(description: "damaged")
    /// The app is newer than the widget: it wrote a higher `schemaVersion`, or a state that is unknown here.
    public static let newerSchema: WidgetStatus = WidgetStatus(description: "newerSchema")
    /// The content does not decode as the widget's type, as when an older app wrote it.
    public static let incompatible: WidgetStatus = WidgetStatus(description: "incompatible")

    /// What a reader that takes any content makes of an outcome now.
    package init(of outcome: ReadOutcome<WidgetSnapshot>) {
        switch outcome {
        case .missing: self = .missing
        case .temporarilyUnavailable(let reason): self = reason == .damaged ? .damaged : .unavailable
        case .value(let snapshot):
            switch snapshot.state {
            case .signedOut: self = .signedOut
            case .loading: self = snapshot.isExpired() ? .expired : .loading
            case .signedIn: self = snapshot.isExpired() ? .expired : .current
            default: self = .newerSchema
            }
        }
    }

    private init(description: String) { self.description = description }
}

/// What a widget should show at one moment.
public struct WidgetEntry<Content: Decodable & Sendable>: Sendable {
    /// Which face to show.
    public private(set) var status: WidgetStatus
    /// The content: always while the status is `current`, and while it is `loading` if the snapshot has any.
    public private(set) var content: Content?
    /// The snapshot, if one could be read.
    public private(set) var snapshot: WidgetSnapshot?
    /// The cause of an `unavailable`, `damaged` or `incompatible` status.
    public private(set) var error: StoreError?

    init(_ outcome: ReadOutcome<WidgetSnapshot>, schemaVersion: Int) {
        status = WidgetStatus(of: outcome)
        if case .temporarilyUnavailable(let reason) = outcome { error = reason.error }
        guard case .value(let snapshot) = outcome else { return }
        self.snapshot = snapshot
        guard status == .current || (status == .loading && snapshot.json != .null) else { return }
        guard snapshot.schemaVersion <= schemaVersion else {
            status = .newerSchema
            return
        }
        do {
            content = try snapshot.decode(Content.self)
        } catch {
            status = .incompatible
            self.error = error as? StoreError ?? StoreError(.invalidInput, "\(Content.self) rejected the snapshot.")
        }
    }
}

extension WidgetSnapshotStore {
    /// What the widget should show now. `schemaVersion` is the highest that `type` understands.
    public func entry<Content>(for widget: WidgetID, as type: Content.Type, schemaVersion: Int = 1) async throws
        -> WidgetEntry<Content>
    {
        WidgetEntry(try await toleratingDamage { try await read(widget) }, schemaVersion: schemaVersion)
    }

    /// What the widget should show now, after each change by any process, and when the snapshot expires.
    /// `schemaVersion` is the highest that `type` understands. A slow listener skips to the latest.
    public func entries<Content>(for widget: WidgetID, as type: Content.Type, schemaVersion: Int = 1)
        -> AsyncThrowingStream<WidgetEntry<Content>, any Error>
    {
        timeline(of: widget) { WidgetEntry($0, schemaVersion: schemaVersion) }
    }
}
