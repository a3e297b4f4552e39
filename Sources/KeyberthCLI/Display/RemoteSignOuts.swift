import Keyberth
import KeyberthSystem

/// Blanks a local snapshot whose session another machine has ended, on a machine that may run nothing but a widget.
/// A widget need not have access to the sessions, so no failure here stops it.
struct RemoteSignOuts: Sendable {
    private static let interval: Duration = .seconds(2)

    private let configuration: StoreConfiguration
    private let snapshots: any WidgetSnapshotStore
    private let plugins: [StorePlugin]
    private let widget: WidgetID

    /// Nil unless the sessions are in a database and the snapshots are not.
    init?(
        of widget: WidgetID, in snapshots: any WidgetSnapshotStore, _ configuration: StoreConfiguration,
        plugins: [StorePlugin]
    ) {
        let backends: [String] = [configuration.sessions, configuration.snapshots].map { $0.backend.lowercased() }
        guard backends[0] != backends[1], plugins.contains(where: { $0.name == backends[0] && $0.isShared }) else {
            return nil
        }
        (self.configuration, self.snapshots, self.widget, self.plugins) = (configuration, snapshots, widget, plugins)
    }

    /// Returns after the first look, or after a moment if the database is slow, and goes on looking.
    func follow() async {
        let firstLook: Promise<Void> = Promise()
        Task {
            var stores: Stores?
            repeat {
                if (try? await snapshots.read(widget).get())?.owner != nil {
                    if stores == nil { stores = try? await Stores.open(configuration, plugins: plugins) }
                    await stores?.blankSnapshotsEndedElsewhere()
                }
                firstLook.settle(.success(()))
            } while (try? await Task.sleep(for: Self.interval)) != nil
        }
        try? await firstLook.value(until: Deadline(after: Self.interval), waitingFor: "the sessions")
    }
}
