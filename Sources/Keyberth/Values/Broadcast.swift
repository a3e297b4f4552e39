import Synchronization

/// Hands each element to every listener. A listener that falls far behind loses the oldest.
package final class Broadcast<Element: Sendable>: Sendable {
    private let listeners: Mutex<[UInt64: AsyncStream<Element>.Continuation]> = Mutex([:])

    package init() {}

    deinit {
        for listener in listeners.withLock({ Array($0.values) }) { listener.finish() }
    }

    package func listen() -> AsyncStream<Element> {
        AsyncStream(bufferingPolicy: .bufferingNewest(1024)) { continuation in
            let id: UInt64 = .random(in: 0 ... .max)
            listeners.withLock { $0[id] = continuation }
            continuation.onTermination = { [weak self] _ in _ = self?.listeners.withLock { $0.removeValue(forKey: id) }
            }
        }
    }

    package func send(_ element: Element) {
        for listener in listeners.withLock({ Array($0.values) }) { listener.yield(element) }
    }
}
