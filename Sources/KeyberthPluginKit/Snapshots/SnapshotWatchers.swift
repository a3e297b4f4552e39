public import Keyberth
public import KeyberthSystem

/// The streams behind a snapshot store's `changes(of:)`. They share one source of signals, and each is woken only when
/// its own widget has changed.
public struct SnapshotWatchers: Sendable {
    private struct Store: WatchedSnapshots {
        let start: @Sendable () async throws -> ChangeSignals
        let reading: @Sendable (WidgetID) async throws -> ReadOutcome<WidgetSnapshot>

        func read(_ widget: WidgetID) async throws -> ReadOutcome<WidgetSnapshot> { try await reading(widget) }
        func signals() async throws -> (all: ChangeSignals?, some: ChangeSignals?) { (try await start(), nil) }
        func versions(of widgets: [WidgetID]) -> [WidgetID: Int]? { nil }
    }

    private let watchers: WidgetWatchers

    /// `signals` is started for the first watcher. After each signal, `read` is called for every watched widget.
    public init(
        signals: @escaping @Sendable () async throws -> ChangeSignals,
        read: @escaping @Sendable (WidgetID) async throws -> ReadOutcome<WidgetSnapshot>
    ) {
        watchers = WidgetWatchers(Store(start: signals, reading: read))
    }

    /// The widget's snapshot now, and again after each change.
    public func changes(of widget: WidgetID) -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error> {
        watchers.changes(of: widget)
    }
}
