#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit
import Synchronization

/// A connection and a session with one run of the provider. Calls go to its unique name, so a path learnt from it is
/// never sent to its successor.
final class ProviderLink: Sendable {
    static let subject: String = "the Secret Service"

    let connection: BusConnection
    let owner: String
    let session: TransferSession
    let events: ProviderEvents
    let kind: ProviderKind
    /// Nil unless the provider is KWallet.
    let wallet: KWallet?
    /// The collection that was last found to be the store's.
    let collection: Mutex<ItemCollection?> = Mutex(nil)

    init(environment: [String: String], changes: Broadcast<Void>, until deadline: Deadline) async throws {
        let library: Libsecret = try Libsecret.shared()
        let events: ProviderEvents = ProviderEvents(announcingTo: changes)
        connection = try await Self.connect(in: environment, until: deadline, hear: events.hear)
        try await connection.follow(Service.busName, until: deadline)
        let mayStart: Bool = environment["KEYBERTH_KEYRING_AUTOSTART"] != "0"
        guard let owner = try await connection.owner(of: Service.busName, starting: mayStart, until: deadline) else {
            throw StoreError.noProvider
        }
        events.listen(to: owner)
        do {
            try await Self.greet(owner, on: connection, until: deadline)
            session = try await TransferSession(library, on: connection, with: owner, until: deadline)
        } catch let error as BusError {
            throw BusError(
                name: "NoSession", description: "it opens no session (\(PlainText.quoted(error.description)))")
        }
        let found: (kind: ProviderKind, walletPath: String?) = try await ProviderKind.of(
            owner, on: connection, until: deadline)
        kind = found.kind
        wallet = found.walletPath.map { KWallet(path: $0, environment: environment) }
        self.owner = owner
        self.events = events
    }

    func call(_ call: BusCall, until deadline: Deadline) async throws -> BusValue {
        try await reply(to: connection.send(call, to: owner), until: deadline)
    }

    func reply(to pending: BusConnection.Pending, until deadline: Deadline) async throws -> BusValue {
        do {
            return try await pending.reply(until: deadline, from: Self.subject).body
        } catch let error as BusError where error.name == "IsLocked" {
            throw StoreError.keyringLocked
        } catch let error as BusError where kind == .kWallet && error.description.contains("find session") {
            // Now and then KWallet derives another key for a session than its client does. A new session mends that.
            throw BusError(name: "NoSession", description: error.description)
        }
    }

    /// gnome-keyring can run a new client's first call before it has made a record of that client, and aborts if the
    /// call needs one, as `OpenSession` does. This one then only gets a wrong answer, which is not used.
    private static func greet(_ owner: String, on connection: BusConnection, until deadline: Deadline) async throws {
        do {
            _ = try await connection.send(Service.askForDefault, to: owner).reply(until: deadline, from: subject)
        } catch is BusError {}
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
                "nothing answers at \(PlainText.quoted(address.text)) (\(PlainText.printable(error.description)))")
        }
    }
}
#endif
