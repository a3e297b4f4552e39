#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// The client of `org.freedesktop.portal.Secret`.
enum SecretPortal {
    private static let service: String = "org.freedesktop.portal.Desktop"
    private static let root: String = "/org/freedesktop/portal/desktop"

    static func retrieveSecret(in context: BackendContext) async throws -> Secret {
        guard let address = BusAddress.session(in: context.environment) else {
            throw absent("There is no session bus to reach the portal on.")
        }
        let deadline: Deadline = Deadline(after: context.timeout)
        let events: Broadcast<BusEvent> = Broadcast()
        do {
            let connection: BusConnection = try await BusConnection(to: address, until: deadline, hear: events.send)
            guard let portal = try await connection.owner(of: service, starting: true, until: deadline) else {
                throw absent("No xdg-desktop-portal is on the session bus.")
            }
            try await connection.follow(service, until: deadline)
            let pipe: SecretPipe = try SecretPipe()
            var call: BusCall = BusCall(
                root, "org.freedesktop.portal.Secret", "RetrieveSecret", .file(0), .dictionary([:], of: "v"))
            call.files = [pipe.writingEnd]
            let heard: AsyncStream<BusEvent> = events.listen()
            let request: String = try await connection.call(call, to: service, until: deadline)[0].objectPath()
            pipe.closeWritingEnd()
            // Leaving the bus closes a request that is still open, and with it the keyring's dialog.
            defer { withExtendedLifetime(connection) {} }
            guard try await response(to: request, from: portal, among: heard, until: deadline) == 0 else {
                throw StoreError(
                    .locked,
                    "The portal did not give the app's secret: the desktop's keyring is locked or not running. Unlock it."
                )
            }
            return try await pipe.read(until: deadline)
        } catch let error as BusError {
            guard ["UnknownMethod", "UnknownInterface"].contains(error.name) else {
                throw absent("The portal cannot be reached: \(error).")
            }
            throw StoreError(
                .unreachable,
                "This desktop's portal offers no secrets. Install a keyring that serves it, such as gnome-keyring or KWallet 6.2."
            )
        }
    }

    private static func response(
        to request: String, from portal: String, among events: AsyncStream<BusEvent>, until deadline: Deadline
    ) async throws -> UInt64 {
        let answer: Promise<UInt64> = Promise()
        let listener: Task<Void, Never> = Task {
            for await event in events {
                guard case .signal(let signal) = event, !signal.isOwnerChange(of: service) else {
                    answer.settle(.failure(BusError(name: "Disconnected", description: "it has gone")))
                    return
                }
                if signal.sender == portal, signal.path == request, signal.member == "Response" {
                    answer.settle(Result { try signal.body[0].number() })
                }
            }
        }
        defer { listener.cancel() }
        return try await answer.value(
            until: deadline, waitingFor: "the portal, whose keyring may be waiting for an unlock")
    }

    private static func absent(_ cause: String) -> StoreError {
        let advice: String = AppSandbox.advice(toReach: service, onSystemBus: false, snapInterface: "desktop")
        return StoreError(.unreachable, "\(cause) Check that it runs on the host.\(advice)")
    }
}
#endif
