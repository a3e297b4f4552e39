#if SecretService
import Keyberth
import KeyberthBus
import KeyberthSystem

/// A connection to one run of systemd-logind, about one login session.
struct Logind: Sendable {
    enum Event: Sendable {
        case sessionChanged
        case lockRequested
        case unlockRequested
        case sessionRemoved
        case sleep(isStarting: Bool)
    }

    /// logind answers, and has no such session.
    struct NoSession: Error {
        let error: StoreError
    }

    private static let name: String = "org.freedesktop.login1"
    private static let path: String = "/org/freedesktop/login1"
    private static let manager: String = "org.freedesktop.login1.Manager"

    private let heard: AsyncStream<BusEvent>
    private let connection: BusConnection
    private let owner: String
    let session: String
    private let timeout: Duration

    /// Throws a `StoreError` if there is no bus or no logind, and ``NoSession`` if there is no such session.
    init(_ configuration: StoreConfiguration) async throws {
        timeout = configuration.timeout
        let deadline: Deadline = Deadline(after: timeout)
        let (heard, feed): (AsyncStream<BusEvent>, AsyncStream<BusEvent>.Continuation) = AsyncStream.makeStream()
        self.heard = heard
        // "auto" is the caller's session or, for a user service, the user's graphical one.
        let id: String = configuration.environment["XDG_SESSION_ID"].flatMap { $0.isEmpty ? nil : $0 } ?? "auto"
        var obstacle: String = "There is no system bus"
        do {
            guard let address = BusAddress.system(in: configuration.environment) else {
                throw BusError(name: "", description: "DBUS_SYSTEM_BUS_ADDRESS names no socket")
            }
            connection = try await BusConnection(to: address, until: deadline) { feed.yield($0) }
            try await connection.follow(Self.name, until: deadline)
            obstacle = "systemd-logind is not on the system bus"
            guard let owner = try await connection.owner(of: Self.name, starting: true, until: deadline) else {
                throw BusError(name: "", description: "nobody owns \(Self.name)")
            }
            self.owner = owner
            obstacle = "systemd-logind does not know the login session \(Text.quoted(id))"
            let question: BusCall = BusCall(Self.path, Self.manager, "GetSession", .string(id))
            session = try await connection.call(question, to: owner, until: deadline)[0].objectPath()
            _ = try await state()
        } catch let error as BusError {
            let failure: StoreError = StoreError(
                .unreachable,
                "\(obstacle) (\(Text.printable(error.description))). "
                    + "Follow the screen lock only in a desktop session, and elsewhere lock the stores yourself."
                    + AppSandbox.advice(toReach: Self.name, onSystemBus: true, snapInterface: "login-session-observe"))
            throw error.isSessionGone ? NoSession(error: failure) : failure
        } catch {
            throw StoreError.translate(error)
        }
    }

    /// After a logout, a session is `closing`, and is not removed, for as long as any of its processes is left.
    func state() async throws -> (isLocked: Bool, isClosing: Bool) {
        let question: BusCall = .properties(of: session, "org.freedesktop.login1.Session")
        let reply: BusValue = try await connection.call(question, to: owner, until: Deadline(after: timeout))
        let properties: [String: BusValue] = try reply[0].entries()
        return (try properties["LockedHint"]?.flag() ?? false, try properties["State"]?.text() == "closing")
    }

    /// Has logind wait before it sleeps, for as long as the result is kept and its own limit allows.
    func delaySleep(for app: String) async throws -> [OpenFile] {
        let request: BusCall = BusCall(
            Self.path, Self.manager, "Inhibit", .string("sleep"), .string(app), .string("Locking secrets"),
            .string("delay"))
        return try await connection.send(request, to: owner)
            .reply(until: Deadline(after: timeout), from: "systemd-logind").files
    }

    /// The next event, or nil once logind or the bus has gone or the task is cancelled.
    func nextEvent() async -> Event? {
        for await event in heard {
            guard case .signal(let signal) = event else { return nil }
            if signal.isOwnerChange(of: Self.name), (try? signal.body[2].text()) != owner { return nil }
            guard signal.sender == owner else { continue }
            switch (signal.path, signal.member) {
            case (session, "PropertiesChanged"): return .sessionChanged
            case (session, "Lock"): return .lockRequested
            case (session, "Unlock"): return .unlockRequested
            case (_, "SessionRemoved") where (try? signal.body[1].text()) == session: return .sessionRemoved
            case (_, "PrepareForSleep"):
                if let isStarting = try? signal.body[0].flag() { return .sleep(isStarting: isStarting) }
            default: continue
            }
        }
        return nil
    }
}

extension BusError {
    var isSessionGone: Bool { ["NoSuchSession", "NoSessionForPID", "UnknownObject", "UnknownMethod"].contains(name) }
}
#endif
