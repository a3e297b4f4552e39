import KeyberthSystem

/// Waits until `look` gives a value, for something that sends no event. `subject` completes "waiting for …".
@discardableResult
package func poll<Value>(for subject: String, timeout: Duration = .seconds(60), _ look: () async throws -> Value?)
    async throws -> Value
{
    let deadline: Deadline = Deadline(after: timeout)
    guard let value = try await deadline.poll(pausing: .milliseconds(1) ... .milliseconds(25), look) else {
        throw deadline.missed(waitingFor: subject)
    }
    return value
}

/// Waits until `condition` holds.
package func waitUntil(_ subject: String, timeout: Duration = .seconds(60), _ condition: () async throws -> Bool)
    async throws
{
    try await poll(for: subject, timeout: timeout) { try await condition() ? () : nil }
}
