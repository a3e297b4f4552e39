import Synchronization

/// Hands each element to every listener. A listener that falls far behind loses the oldest.
public final class Broadcast<Element: Sendable>: Sendable {
    private let listeners: Mutex<[UInt64: AsyncStream<Element>.Continuation]> = Mutex([:])

    /// Makes a broadcast with no listeners.
    public init() {}

    deinit {
        for listener in listeners.withLock({ Array($0.values) }) { listener.finish() }
    }

    /// The elements from now on. The stream ends when the broadcast is freed.
    public func listen() -> AsyncStream<Element> {
        AsyncStream(bufferingPolicy: .bufferingNewest(1024)) { continuation in
            let id: UInt64 = .random(in: 0 ... .max)
            listeners.withLock { $0[id] = continuation }
            continuation.onTermination = { [weak self] _ in _ = self?.listeners.withLock { $0.removeValue(forKey: id) }
            }
        }
    }

    /// Hands `element` to those who listen now.
    public func send(_ element: Element) {
        for listener in listeners.withLock({ Array($0.values) }) { listener.yield(element) }
    }
}
