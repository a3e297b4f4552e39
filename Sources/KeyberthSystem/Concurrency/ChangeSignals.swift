/// Tells that something may have changed, and is worth reading again. A needless signal is harmless.
public typealias ChangeSignals = AsyncThrowingStream<Void, any Error>

extension ChangeSignals {
    /// Yields after the file is closed by a writer, replaced or removed. It and its folders need not exist.
    /// The watch is in place when this returns.
    public static func watching(_ path: String) throws -> ChangeSignals { try FileWatcher.signals(for: path) }

    /// Yields when any of `sources` does. Signals that nobody has taken yet become one.
    public static func merging(_ sources: [ChangeSignals]) -> ChangeSignals {
        ChangeSignals(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let tasks: [Task<Void, Never>] = sources.map { source in
                Task {
                    do {
                        for try await _ in source { continuation.yield() }
                    } catch {
                        continuation.finish(throwing: error)
                    }
                }
            }
            continuation.onTermination = { _ in for task in tasks { task.cancel() } }
        }
    }
}
