public import Keyberth
public import KeyberthSystem

extension WidgetSnapshotStore {
    /// A stream for `changes(of:)`. It starts `signals`, and reads the snapshot then and after each signal.
    public func changes(of widget: WidgetID, after signals: @escaping @Sendable () async throws -> ChangeSignals)
        -> AsyncThrowingStream<ReadOutcome<WidgetSnapshot>, any Error>
    {
        observeSnapshot(signals: { [try await signals()] }, read: { try await read(widget) })
    }
}
