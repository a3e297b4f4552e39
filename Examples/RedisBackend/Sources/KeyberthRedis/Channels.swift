import Keyberth
import KeyberthPluginKit

/// Locks and change signals. To hold a lock is to be its channel's first subscriber, so it ends with the connection.
struct Channels: NamedLocks {
    private struct Held: HeldLock {
        let connection: Connection
        let client: Client

        func release() async {
            // The reply shows that the lock is free. A task of its own gets it even if the caller is cancelled.
            _ = await Task {
                try await client.queue.perform(within: client.timeout) { try connection.send(["UNSUBSCRIBE"], for: $0) }
            }.result
            connection.close()
        }
    }

    let client: Client
    let prefix: String

    func lock(_ name: String, waiting timeout: Duration) async throws -> (any HeldLock)? {
        let channel: String = "\(prefix)lock:\(name)"
        return try await Deadline(after: timeout).poll(pausing: .milliseconds(1) ... .milliseconds(50)) {
            let end: Deadline = Deadline(after: client.timeout)
            // Waiters only look, because subscribed ones would keep each other out.
            guard try await client.send(["PUBSUB", "NUMSUB", channel], until: end).last?.text == "0" else { return nil }
            return try await client.queue.perform(until: end) { call -> Held? in
                let connection: Connection = try client.connect(for: call)
                let steps: [[String]] = [["MULTI"], ["PUBSUB", "NUMSUB", channel], ["SUBSCRIBE", channel], ["EXEC"]]
                let rivals: Bytes? = try steps.map { try connection.send($0, for: call) }[3].dropFirst().first
                return rivals?.text == "0" ? Held(connection: connection, client: client) : nil
            }
        }
    }

    /// Also yields each time it has subscribed, because a message may have been missed before.
    func signals() -> ChangeSignals {
        ChangeSignals(bufferingPolicy: .bufferingNewest(1)) { stream in
            let listener: Task<Void, Never> = Task {
                repeat {
                    try? await BlockingQueue("Redis").perform(within: .seconds(600)) { call in
                        let connection: Connection = try client.connect(for: call)
                        try connection.send(["SUBSCRIBE", "\(prefix)changes"], for: call)
                        repeat { stream.yield() } while try !connection.receive(after: "SUBSCRIBE", for: call).isEmpty
                    }
                } while (try? await Task.sleep(for: .milliseconds(500))) != nil
            }
            stream.onTermination = { _ in listener.cancel() }
        }
    }
}
