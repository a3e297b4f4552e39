extension Sequence where Element: Sendable {
    /// Transforms the elements, `width` at a time, so that their writes can share commits. The order is kept.
    package func concurrentMap<Value: Sendable>(
        width: Int, _ transform: @escaping @Sendable (Element) async throws -> Value
    ) async throws -> [Value] {
        try await withThrowingTaskGroup(of: (Int, Value).self) { group in
            var results: [(Int, Value)] = []
            for (index, element) in enumerated() {
                if index >= width, let result = try await group.next() { results.append(result) }
                try Task.checkCancellation()
                group.addTask { (index, try await transform(element)) }
            }
            for try await result in group { results.append(result) }
            return results.sorted { $0.0 < $1.0 }.map(\.1)
        }
    }
}
