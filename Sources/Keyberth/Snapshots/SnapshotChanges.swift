import Dispatch

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

package func toleratingDamage(_ read: () async throws -> ReadOutcome<WidgetSnapshot>) async throws
    -> ReadOutcome<WidgetSnapshot>
{
    do {
        return try await read()
    } catch let error as StoreError where error.code == .damaged {
        return .temporarilyUnavailable(UnavailableReason(damage: error))
    }
}

extension UnavailableReason {
    /// The snapshot is damaged until the next publish. Only a stream of changes gives this reason; a read throws.
    public static let damaged: UnavailableReason = UnavailableReason(
        damage: StoreError(.damaged, "The snapshot is damaged. Publish it again."))

    fileprivate init(damage: StoreError) { error = damage }
}

extension WidgetSnapshotStore {
    /// What `render` makes of the snapshot now, after each change, and once more when it expires.
    package func timeline<Entry: Sendable>(
        of widget: WidgetID, render: @escaping @Sendable (ReadOutcome<WidgetSnapshot>) -> Entry
    ) -> AsyncThrowingStream<Entry, any Error> {
        AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let task: Task<Void, Never> = Task {
                var alarm: Task<Void, Never>?
                defer { alarm?.cancel() }
                do {
                    for try await outcome in changes(of: widget) {
                        // The old snapshot's alarm must not ring after the new one is out.
                        alarm?.cancel()
                        await alarm?.value
                        let now: Date = Date()
                        continuation.yield(render(outcome))
                        guard case .value(let snapshot) = outcome, let expiry = snapshot.expiresAt, expiry > now else {
                            continue
                        }
                        alarm = Task { if await wait(until: expiry) { continuation.yield(render(outcome)) } }
                    }
                    continuation.finish()
                } catch {
                    continuation.finish(throwing: error)
                }
            }
            continuation.onTermination = { _ in task.cancel() }
        }
    }
}

/// Waits by the wall clock, which also runs while the machine sleeps. Returns false if the task is cancelled.
private func wait(until date: Date) async -> Bool {
    while !Task.isCancelled, case let seconds = date.timeIntervalSinceNow, seconds > 0 {
        let ring: AsyncStream<Void> = AsyncStream { continuation in
            nonisolated(unsafe) let timer: any DispatchSourceTimer = DispatchSource.makeTimerSource()
            timer.schedule(wallDeadline: .now() + min(seconds, 86_400))
            timer.setEventHandler { continuation.finish() }
            continuation.onTermination = { _ in timer.cancel() }
            timer.resume()
        }
        for await _ in ring {}
    }
    return !Task.isCancelled
}
