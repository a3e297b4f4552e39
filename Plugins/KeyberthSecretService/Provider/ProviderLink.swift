#if SecretService
import Keyberth
import KeyberthBus
import KeyberthSystem

/// A connection and a session with one run of the provider. Calls go to its unique name, so a path learnt from it is
/// never sent to its successor.
final class ProviderLink: Sendable {
    static let subject: String = "the Secret Service"

    let connection: BusConnection
    let owner: String
    let session: TransferSession
    let events: ProviderEvents

    init(environment: [String: String], changes: Broadcast<Void>, until deadline: Deadline) async throws {
        let library: Libsecret = try Libsecret.shared()
        let events: ProviderEvents = ProviderEvents(announcingTo: changes)
        connection = try await Self.connect(in: environment, until: deadline, hear: events.hear)
        try await connection.follow(Service.busName, until: deadline)
        guard let owner = try await connection.owner(of: Service.busName, starting: true, until: deadline) else {
            throw StoreError.noProvider
        }
        events.listen(to: owner)
        do {
            session = try await TransferSession(library, on: connection, with: owner, until: deadline)
        } catch let error as BusError {
            throw BusError(name: "NoSession", description: "it opens no session (\(Text.quoted(error.description)))")
        }
        self.owner = owner
        self.events = events
    }

    static func connect(
        in environment: [String: String], until deadline: Deadline, hear: @escaping @Sendable (BusEvent) -> Void
    ) async throws -> BusConnection {
        guard let address = BusAddress.session(in: environment) else {
            throw StoreError.noBus("DBUS_SESSION_BUS_ADDRESS names no socket and $XDG_RUNTIME_DIR/bus does not exist")
        }
        do {
            return try await BusConnection(to: address, until: deadline, hear: hear)
        } catch let error as BusError {
            throw StoreError.noBus(
                "nothing answers at \(Text.quoted(address.text)) (\(Text.printable(error.description)))")
        }
    }
}
#endif
