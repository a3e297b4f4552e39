import Keyberth

/// The exit codes, which scripts rely on.
enum ExitCode: Int32, CaseIterable {
    case done, failure, usage, missing, locked, unreachable, damaged

    init(_ code: StoreError.Code) {
        switch code {
        case .invalidInput, .tooLarge, .configuration, .unsupported, .notInitialized, .migrated: self = .usage
        case .signedOut, .missing: self = .missing
        case .locked, .beforeFirstUnlock, .promptNotAllowed, .noAgent, .noPolicy, .notAuthenticated: self = .locked
        case .unreachable, .timedOut: self = .unreachable
        case .damaged, .wrongKey, .keyUnavailable, .newerFormat: self = .damaged
        default: self = .failure
        }
    }

    var meaning: String {
        switch self {
        case .done: "done"
        case .failure: "another failure"
        case .usage: "bad usage, configuration or input"
        case .missing: "missing, or signed out"
        case .locked: "locked, or the user's presence was not confirmed"
        case .unreachable: "unreachable, or timed out"
        case .damaged: "damaged data, or a wrong or lost key"
        }
    }
}

/// Ends a command that has printed all it has to say with a code other than 0.
struct Exit: Error {
    let code: ExitCode
}

extension StoreError.Code {
    /// To the library a missing value is an outcome. To a script it is a failure.
    static let missing: StoreError.Code = StoreError.Code("missing")
}

extension ReadOutcome {
    /// The value. `subject` completes "There is no …".
    func required(_ subject: String) throws -> Value {
        guard let value = try get() else { throw StoreError(.missing, "There is no \(subject).") }
        return value
    }
}
