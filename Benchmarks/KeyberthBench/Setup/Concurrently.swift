#if Vault && SecretService && Postgres
import Synchronization

/// Calls `body` for the items in order, `width` at a time. Returns how far it came: all the way, unless `limit` ran out.
@discardableResult
func concurrently(
    _ items: Range<Int>, width: Int, within limit: Duration? = nil, progress: String? = nil,
    _ body: @escaping @Sendable (Int) async throws -> Void
) async throws -> Int {
    let end: ContinuousClock.Instant? = limit.map { .now + $0 }
    let next: Atomic<Int> = Atomic(items.lowerBound)
    let lane: @Sendable () async throws -> Void = {
        repeat {
            try Task.checkCancellation()
            let item: Int = next.add(1, ordering: .relaxed).oldValue
            guard item < items.upperBound else { return }
            try await body(item)
            if let progress, item.isMultiple(of: 500) {
                Progress.update("\(progress): storing item \(item) of \(items.upperBound)")
            }
        } while end.map({ .now < $0 }) ?? true
    }
    try await withThrowingTaskGroup(of: Void.self) { group in
        for _ in 0..<width { group.addTask(operation: lane) }
        // Unlike waitForAll, this cancels the others at the first failure.
        for try await _ in group {}
    }
    return min(next.load(ordering: .relaxed), items.upperBound)
}
#endif
