#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// libsecret's session with the provider, which encrypts values on their way across the bus.
///
/// Only this much of libsecret is used. Its other calls answer "none" while the keyring is locked, or run the
/// provider's prompts unasked.
struct TransferSession: Sendable {
    private let library: Libsecret
    private let service: BusObject

    init(_ library: Libsecret, on connection: BusConnection, with owner: String, until deadline: Deadline) async throws
    {
        self.library = library
        service = try await BusLoop.shared().make(until: deadline, waitingFor: ProviderLink.subject) {
            library.openService(on: connection.object.pointer, with: owner, $0, $1, $2)
        }
    }

    var path: String { library.sessionPath(service.pointer).map { String(cString: $0) } ?? Service.nothing }

    /// False if the provider offers no encryption, in which case libsecret does without.
    var isEncrypted: Bool { library.algorithms(service.pointer).map { String(cString: $0) } != "plain" }

    func wrap(_ text: Secret) throws -> BusValue {
        let value: CPointer = text.withUnsafeBytes { bytes in
            // KeePassXC expands {TITLE} and the like in what it takes for text.
            let type: String = bytes.contains(UInt8(ascii: "{")) ? "application/octet-stream" : "text/plain"
            return library.newValue(bytes.baseAddress, bytes.count, type)
        }
        defer { library.releaseValue(value) }
        guard let variant = library.encode(service.pointer, value) else { throw Self.broken }
        return service.glib.value(taking: variant)
    }

    func unwrap(_ wrapped: BusValue) throws -> Secret {
        let value: CPointer? = try service.glib.lend(wrapped, as: "(oayays)") { library.decode(service.pointer, $0) }
        guard let value else { throw Self.broken }
        defer { library.releaseValue(value) }
        var count: Int = 0
        let start: UnsafeRawPointer? = library.valueBytes(value, &count)
        return Secret(bytes: UnsafeRawBufferPointer(start: start, count: count))
    }

    private static let broken: BusError = BusError(
        name: "NoSession", description: "its encrypted session does not work")
}
#endif
