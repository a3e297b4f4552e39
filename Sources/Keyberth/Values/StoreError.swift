import KeyberthSystem

#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// A failure whose message names the cause and the remedy, and never holds a secret.
public struct StoreError: Error, Hashable, Sendable, CustomStringConvertible, LocalizedError {
    /// The kind of failure. Later releases may add codes.
    public struct Code: Hashable, Sendable, CustomStringConvertible {
        /// The code's name.
        public let description: String

        /// Makes a code, for a failure that none of the built-in ones describes.
        public init(_ name: String) { description = name }

        /// An argument or a document is malformed.
        public static let invalidInput: Code = Code("invalidInput")
        /// A name or value is over its size limit.
        public static let tooLarge: Code = Code("tooLarge")
        /// The configuration is wrong, or does not match what is stored.
        public static let configuration: Code = Code("configuration")
        /// The backend cannot give what was asked.
        public static let unsupported: Code = Code("unsupported")
        /// The store needs a first passphrase before it can be used.
        public static let notInitialized: Code = Code("notInitialized")
        /// The store is locked.
        public static let locked: Code = Code("locked")
        /// The store has not been unlocked since the machine or its provider started.
        public static let beforeFirstUnlock: Code = Code("beforeFirstUnlock")
        /// There is no bus, provider, default collection or server, or the link to a folder leads nowhere.
        public static let unreachable: Code = Code("unreachable")
        /// The deadline passed. A write may or may not have been applied.
        public static let timedOut: Code = Code("timedOut")
        /// Stored data is damaged.
        public static let damaged: Code = Code("damaged")
        /// The passphrase or key does not open the data.
        public static let wrongKey: Code = Code("wrongKey")
        /// A key is lost or unreadable.
        public static let keyUnavailable: Code = Code("keyUnavailable")
        /// A later release wrote the data, which was left untouched.
        public static let newerFormat: Code = Code("newerFormat")
        /// The item's version is not the expected one.
        public static let conflict: Code = Code("conflict")
        /// The account is signed out, or the session in question has ended.
        public static let signedOut: Code = Code("signedOut")
        /// The access token is no longer valid and cannot be refreshed here. The account is still signed in.
        public static let expired: Code = Code("expired")
        /// The server rejected a refresh token for good. Only a ``TokenAuthority`` throws this.
        public static let rejected: Code = Code("rejected")
        /// The server failed, or answered with something unusable. The account is still signed in.
        public static let server: Code = Code("server")
        /// The data has moved to another backend, or a migration is unfinished.
        public static let migrated: Code = Code("migrated")
        /// The feed lacks some of the events after a cursor.
        public static let eventsMissed: Code = Code("eventsMissed")
        /// The item requires presence, and the call allows no prompt.
        public static let promptNotAllowed: Code = Code("promptNotAllowed")
        /// The item requires presence, and no agent is there to show the prompt.
        public static let noAgent: Code = Code("noAgent")
        /// The item requires presence, and polkit does not have Keyberth's policy file.
        public static let noPolicy: Code = Code("noPolicy")
        /// The item requires presence, and the user was not authenticated.
        public static let notAuthenticated: Code = Code("notAuthenticated")
        /// The operating system refused, for instance because the disk is full.
        public static let system: Code = Code("system")
    }

    /// The kind of failure.
    public let code: Code
    /// The cause and the remedy.
    public let message: String
    /// How long to wait before a token server is worth asking again, if that is known.
    public private(set) var retryAfter: Duration?

    /// Makes an error. The message must not hold a secret.
    public init(_ code: Code, _ message: String) {
        self.code = code
        self.message = message
    }

    /// Makes the error of a token server that is overloaded or down. Thrown by a ``TokenAuthority``, it makes every
    /// process leave that server alone for so long, up to an hour.
    public init(_ code: Code, _ message: String, retryAfter: Duration) {
        self.init(code, message)
        self.retryAfter = retryAfter
    }

    /// The message.
    public var description: String { message }
    /// The message.
    public var errorDescription: String? { message }
}

extension StoreError {
    /// An app's own error may quote a token, so only its type is kept.
    init(describing error: any Error) {
        self = error as? StoreError ?? StoreError(.server, "It was stopped by an error of type \(type(of: error)).")
    }

    /// Whether a token server is away or overloaded, which says nothing of the request.
    package var isOutage: Bool { retryAfter != nil || code == .unreachable || code == .timedOut }

    /// The error of a call to a store that was closed.
    public static let closed: StoreError = StoreError(.unreachable, "The stores were closed. Open them again.")

    /// The error for data that a later release wrote. `subject` completes "The … has format".
    public static func newerFormat(_ subject: String, version: Int) -> StoreError {
        StoreError(
            .newerFormat, "The \(subject) has format \(version), from a later release. Upgrade Keyberth to open it.")
    }

    /// Turns a `SystemError` into the public error, and leaves any other as it is.
    package static func translate(_ error: any Error) -> any Error {
        guard let error = error as? SystemError else { return error }
        switch error.kind {
        case .call: return StoreError(.system, error.description)
        case .timedOut: return StoreError(.timedOut, error.description)
        case .tooLarge: return StoreError(.tooLarge, error.description)
        case .misconfigured: return StoreError(.configuration, error.description)
        case .danglingLink: return StoreError(.unreachable, error.description)
        }
    }

    /// Runs `body`, and turns a `SystemError` of `KeyberthPluginKit` into a store error.
    public static func translating<Value>(_ body: () throws -> Value) throws -> Value {
        do { return try body() } catch { throw translate(error) }
    }

    /// The same for work that suspends.
    public static func translatingAsync<Value>(_ body: () async throws -> Value) async throws -> Value {
        do { return try await body() } catch { throw translate(error) }
    }

    /// Runs a backend's write, and adds to a time-out that the outcome is unknown.
    public static func writing<Value>(_ body: () async throws -> Value) async throws -> Value {
        do {
            return try await translatingAsync(body)
        } catch let error as StoreError where error.code == .timedOut {
            throw StoreError(.timedOut, "\(error.message) The change may or may not have been applied.")
        }
    }
}
