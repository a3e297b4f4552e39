#if Sodium
import Glibc
import Keyberth
import KeyberthPluginKit
import KeyberthSealing
import Synchronization

/// Random keys, each sealed in an object that only one TPM can load. Nothing is stored in the TPM.
final class TPMKeyProvider: HardwareKeyProvider {
    let name: String = "tpm"
    /// One for each TPM. One that hangs then holds a single thread, however often it is asked.
    private let queues: Mutex<[TPMAddress: BlockingQueue]> = Mutex([:])

    func device(in context: BackendContext) -> String { TPMAddress(in: context.environment).description }

    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) {
        try await seal(pin: nil, in: context)
    }

    func makeKey(pin: Secret, in context: BackendContext) async throws -> (key: Secret, handle: String) {
        try await seal(pin: pin, in: context)
    }

    func key(for handle: String, in context: BackendContext) async throws -> Secret {
        let object: SealedObject = try SealedObject(handle: handle)
        return try await withTPM(in: context) { try $0.unseal(object, pin: nil) }
    }

    func key(for handle: String, pin: Secret, in context: BackendContext) async throws -> Secret {
        let object: SealedObject = try SealedObject(handle: handle)
        return try await withTPM(in: context) { try $0.unseal(object, pin: pin) }
    }

    private func seal(pin: Secret?, in context: BackendContext) async throws -> (key: Secret, handle: String) {
        let key: Secret = Secret(unsafeUninitializedCount: 32, isKey: true) { key in
            for index in key.indices { key[index] = .random(in: .min ... .max) }
        }
        let object: SealedObject = try await withTPM(in: context) { tpm in
            let object: SealedObject = try tpm.seal(key, pin: pin)
            // A TPM in lockout seals what it will not give back.
            guard try tpm.unseal(object, pin: pin) == key else {
                throw StoreError(.system, "The TPM does not give back what it has sealed. Use another key source.")
            }
            return object
        }
        return (key, object.handle)
    }

    /// Without a resource manager, every program shares the TPM's three or so slots, and a killed one leaves its own full.
    private func withTPM<Value: Sendable>(
        in context: BackendContext, _ work: @escaping @Sendable (TPMSession) throws -> Value
    ) async throws -> Value {
        let address: TPMAddress = TPMAddress(in: context.environment)
        let queue: BlockingQueue = queues.withLock { queues in
            let queue: BlockingQueue = queues[address] ?? BlockingQueue("\(address) to answer")
            queues[address] = queue
            return queue
        }
        return try await queue.perform(within: context.timeout) { call in
            var stillFull: Deadline = Deadline(after: .seconds(2))
            var failedLoads: Int = 0
            while true {
                let connection: TPMConnection = try TPMConnection(to: address)
                do { return try work(TPMSession(on: connection)) } catch let failure as TPMFailure {
                    // A handle that another program has flushed and reused fails as a foreign key does, but not each time.
                    if failure.command == "Load", !failure.isCrowding { failedLoads += 1 }
                    guard failure.isCrowding || (failure.command == "Load" && failedLoads < 3) else {
                        throw failure.error(at: address)
                    }
                    if stillFull.hasPassed {
                        connection.flushLeftovers()
                        stillFull = Deadline(after: .seconds(2))
                    }
                }
                try call.check(waitingFor: "\(address) to have room")
                usleep(.random(in: 2_000...100_000))
            }
        }
    }
}
#endif
