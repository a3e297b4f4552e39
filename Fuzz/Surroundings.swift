import Dispatch
import FoundationEssentials
import Glibc
import KeyberthOAuth
import KeyberthPluginKit
import Synchronization

@testable import Keyberth

/// Runs a parser that only has an asynchronous way in.
func waitFor<Value: Sendable>(_ work: @escaping @Sendable () async throws -> Value) throws -> Value {
    let outcome: Outcome<Value> = Outcome()
    Task {
        do {
            let value: Value = try await work()
            outcome.result.withLock { $0 = .success(value) }
        } catch {
            outcome.result.withLock { $0 = .failure(error) }
        }
        outcome.isThere.signal()
    }
    outcome.isThere.wait()
    return try outcome.result.withLock { try $0.get() }
}

private final class Outcome<Value: Sendable>: Sendable {
    let result: Mutex<Result<Value, any Error>> = Mutex(.failure(CancellationError()))
    let isThere: DispatchSemaphore = DispatchSemaphore(value: 0)
}

/// A server that gives every request the same answer, with no network.
struct CannedServer: HTTPTransport {
    let body: [UInt8]

    func send(_ request: HTTPTransportRequest) async throws -> HTTPTransportResponse {
        HTTPTransportResponse(status: 200, body: Secret(bytes: body))
    }
}

/// The home of a parser that reads only from a file. Each target has its own, so that they can run at once.
enum Scratch {
    static let folder: String =
        "\(FileManager.default.currentDirectoryPath)/.build/fuzz/scratch/\(FuzzTarget.chosen?.name ?? "none")"

    static func context() throws -> BackendContext {
        var configuration: StoreConfiguration = try StoreConfiguration(app: "com.example.walks")
        configuration.environment = ["HOME": folder]
        return try configuration.context(for: BackendSettings(backend: "vault"))
    }

    /// Replaces a file without waiting for the disk.
    static func write(_ bytes: [UInt8], to path: String) throws {
        try Folder.remove(path)
        try OpenFile.updating(path).write(bytes)
    }
}
