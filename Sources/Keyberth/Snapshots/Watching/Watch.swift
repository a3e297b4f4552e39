import KeyberthSystem
import Synchronization

/// One task that serves a store's watchers, from the first one's coming until the last one has gone.
final class Watch: Sendable {
    typealias Outcome = ReadOutcome<WidgetSnapshot>
    typealias Listener = AsyncThrowingStream<Outcome, any Error>.Continuation

    /// What the next pass must look at, besides the widgets of new listeners.
    private enum Need: Comparable {
        case nothing, changedVersions, everything
    }

    private struct Widget {
        var listeners: [UInt64: Listener] = [:]
        /// The listeners that have had nothing yet.
        var newcomers: Set<UInt64> = []
        var last: Outcome?
        /// From before `last` was read.
        var version: Int?
    }

    private struct State {
        var widgets: [WidgetID: Widget] = [:]
        var joined: Set<WidgetID> = []
        var need: Need = .nothing
        var task: Task<Void, Never>?
        var awaitsRetry: Bool = false
        var isOver: Bool = false
    }

    private static let readsAtOnce: Int = 8

    private let store: any WatchedSnapshots
    private let state: Mutex<State> = Mutex(State())
    private let wakeUps: (stream: AsyncStream<Void>, continuation: AsyncStream<Void>.Continuation) =
        AsyncStream.makeStream(bufferingPolicy: .bufferingNewest(1))

    init(_ store: any WatchedSnapshots) { self.store = store }

    /// Returns false if this watch has ended.
    func add(_ listener: Listener, as id: UInt64, of widget: WidgetID) -> Bool {
        defer { wakeUps.continuation.yield() }
        return state.withLock { state in
            if state.isOver { return false }
            state.widgets[widget, default: Widget()].listeners[id] = listener
            state.widgets[widget]?.newcomers.insert(id)
            state.joined.insert(widget)
            return true
        }
    }

    func remove(_ id: UInt64, of widget: WidgetID) {
        state.withLock { state -> Task<Void, Never>? in
            state.widgets[widget]?.listeners[id] = nil
            if state.widgets[widget]?.listeners.isEmpty == true { state.widgets[widget] = nil }
            state.isOver = state.isOver || state.widgets.isEmpty
            return state.isOver ? state.task.take() : nil
        }?.cancel()
    }

    func start() {
        let task: Task<Void, Never> = Task.detached { [self] in
            do { try await run() } catch { finish(throwing: StoreError.translate(error)) }
        }
        state.withLock { $0.task = task }
    }

    func finish(throwing error: (any Error)?) {
        let listeners: [Listener] = state.withLock { state in
            state.isOver = true
            return state.widgets.values.flatMap(\.listeners.values)
        }
        for listener in listeners { listener.finish(throwing: error) }
    }

    /// It listens before it first reads.
    private func run() async throws {
        let signals: (all: ChangeSignals?, some: ChangeSignals?) = try await store.signals()
        try await withThrowingTaskGroup(of: Void.self) { group in
            for case (let source?, let need) in [(signals.all, Need.everything), (signals.some, .changedVersions)] {
                group.addTask { [self] in
                    for try await _ in source {
                        state.withLock { $0.need = max($0.need, need) }
                        wakeUps.continuation.yield()
                    }
                }
            }
            group.addTask { [self] in for await _ in wakeUps.stream { try await pass() } }
            for try await _ in group {}
        }
    }

    private func pass() async throws {
        let (need, joined, widgets): (Need, Set<WidgetID>, [WidgetID]) = state.withLock { state in
            let (need, joined): (Need, Set<WidgetID>) = (
                exchange(&state.need, with: .nothing), exchange(&state.joined, with: [])
            )
            return (need, joined, need == .nothing ? Array(joined) : Array(state.widgets.keys))
        }
        if widgets.isEmpty { return }
        let start: SuspendingClock.Instant = .now
        // The reads say what is wrong with a store that cannot tell.
        let versions: [WidgetID: Int]? = try? await store.versions(of: widgets)
        let comparing: Duration = .now - start
        let due: [WidgetID] = state.withLock { state in
            widgets.filter {
                need == .everything || joined.contains($0) || versions == nil
                    || versions?[$0] != state.widgets[$0]?.version
            }
        }
        try await read(due, at: versions)
        // However many widgets are watched, comparing them takes a fifth of the time at most.
        if widgets.count > 100 { try await Task.sleep(for: min(comparing * 4, .seconds(1))) }
    }

    private func read(_ widgets: [WidgetID], at versions: [WidgetID: Int]?) async throws {
        let stall: Mutex<Outcome?> = Mutex(nil)
        _ = try await widgets.concurrentMap(width: Self.readsAtOnce) { [self] widget in
            // A listener that comes during the read must not be given what was true before it came.
            let newcomers: Set<UInt64> = state.withLock { $0.widgets[widget]?.newcomers ?? [] }
            do {
                // A store that does not answer would cost a time-out for each widget.
                let outcome: Outcome =
                    if let known = stall.withLock({ $0 }) { known } else {
                        try await toleratingDamage { try await store.read(widget) }
                    }
                var version: Int? = versions?[widget]
                // It has appeared since, and would get the same version again by being removed.
                if version == 0, outcome != .missing { version = nil }
                if case .temporarilyUnavailable(let reason) = outcome, !reason.needsUnlock {
                    version = nil
                    if reason.error.isStall {
                        stall.withLock { $0 = outcome }
                        retryLater()
                    }
                }
                deliver(outcome, version: version, of: widget, alsoTo: newcomers)
            } catch {
                let listeners: [UInt64: Listener] = state.withLock { $0.widgets[widget]?.listeners ?? [:] }
                for listener in listeners.values { listener.finish(throwing: StoreError.translate(error)) }
            }
        }
    }

    /// A store that was only slow sends no signal when it has recovered.
    private func retryLater() {
        if state.withLock({ exchange(&$0.awaitsRetry, with: true) }) { return }
        Task { [self] in
            try? await Task.sleep(for: .seconds(1))
            state.withLock { ($0.awaitsRetry, $0.need) = (false, max($0.need, .changedVersions)) }
            wakeUps.continuation.yield()
        }
    }

    private func deliver(_ outcome: Outcome, version: Int?, of id: WidgetID, alsoTo newcomers: Set<UInt64>) {
        let listeners: [Listener] = state.withLock { state in
            guard var widget = state.widgets[id] else { return [] }
            let hasChanged: Bool = widget.last != outcome
            (widget.last, widget.version) = (outcome, version)
            widget.newcomers.subtract(newcomers)
            state.widgets[id] = widget
            return widget.listeners.filter {
                newcomers.contains($0.key) || (hasChanged && !widget.newcomers.contains($0.key))
            }
            .map(\.value)
        }
        for listener in listeners { listener.yield(outcome) }
    }
}
