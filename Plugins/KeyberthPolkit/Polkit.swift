#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// The client of `org.freedesktop.PolicyKit1.Authority`.
enum Polkit {
    private static let service: String = "org.freedesktop.PolicyKit1"
    private static let action: String = "org.keyberth.read-secret"
    private static let promptTimeout: Duration = .seconds(120)

    @Sendable static func authenticate(in context: BackendContext) async throws {
        guard let address = BusAddress.system(in: context.environment) else { throw absent("there is no system bus") }
        let deadline: Deadline = Deadline(after: context.timeout)
        do {
            let connection: BusConnection = try await BusConnection(to: address, until: deadline)
            guard try await connection.owner(of: service, starting: true, until: deadline) != nil else {
                throw absent("it is not on the system bus")
            }
            // A polkitd that hangs would otherwise be given as long as a person is.
            let actions: BusValue = try await connection.call(
                call("EnumerateActions", .string("")), to: service, until: deadline)
            guard try actions[0].elements().contains(where: { try $0[0].text() == action }) else {
                throw UnavailableReason.noPolicy.error
            }
            let result: BusValue = try await check(on: connection)
            if try result[0].flag() { return }
            // It is still a challenge if nobody could be given it.
            throw (try result[1].flag() ? UnavailableReason.noAgent : .notAuthenticated).error
        } catch let error as BusError {
            throw error.name == "Cancelled" ? UnavailableReason.notAuthenticated.error : absent(error.description)
        }
    }

    /// The subject is the connection, which unlike a process number means the same in every namespace.
    private static func check(on connection: BusConnection) async throws -> BusValue {
        let subject: BusValue = .structure([
            .string("system-bus-name"), .dictionary(["name": .variant(.string(connection.uniqueName))], of: "v"),
        ])
        let (allowsInteraction, ticket): (BusValue, BusValue) = (.uint32(1), .string("read"))
        let question: BusCall = call(
            "CheckAuthorization", subject, .string(action), BusValue(strings: [:]), allowsInteraction, ticket)
        defer { withExtendedLifetime(connection) {} }
        // Leaving the bus after a time-out or a cancellation closes the prompt.
        return try await connection.send(question, to: service)
            .reply(until: Deadline(after: promptTimeout), from: "the user to authenticate").body[0]
    }

    private static func call(_ member: String, _ arguments: BusValue...) -> BusCall {
        BusCall("/org/freedesktop/PolicyKit1/Authority", "\(service).Authority", member, arguments: arguments)
    }

    private static func absent(_ cause: String) -> StoreError {
        let advice: String = AppSandbox.advice(toReach: service, onSystemBus: true, snapInterface: "polkit")
        return StoreError(
            .unreachable,
            "The secret requires your presence, and polkit cannot be asked: \(cause). Install and start polkitd.\(advice)"
        )
    }
}
#endif
