/// The answer to a read. Damage and a wrong or lost key are not outcomes: they throw.
public enum ReadOutcome<Value: Sendable>: Sendable {
    /// The whole, latest value.
    case value(Value)
    /// The store was consulted and holds no such value.
    case missing
    /// The store cannot answer now. This says nothing about whether the value exists.
    case temporarilyUnavailable(UnavailableReason)

    /// Returns the value, or nil if it is missing. Throws if the store is unavailable.
    public func get() throws -> Value? {
        switch self {
        case .value(let value): return value
        case .missing: return nil
        case .temporarilyUnavailable(let reason): throw reason.error
        }
    }

    /// Transforms the value, and keeps the other outcomes.
    @inlinable
    public func map<Other>(_ transform: (Value) throws -> Other) rethrows -> ReadOutcome<Other> {
        switch self {
        case .value(let value): .value(try transform(value))
        case .missing: .missing
        case .temporarilyUnavailable(let reason): .temporarilyUnavailable(reason)
        }
    }

    /// The outcome of a read that threw: unavailable if the error is a temporary one. Any other is thrown again.
    public init(catching error: any Error) throws {
        let error: any Error = StoreError.translate(error)
        guard let reason = (error as? StoreError).flatMap(UnavailableReason.init) else { throw error }
        self = .temporarilyUnavailable(reason)
    }
}

extension ReadOutcome: Equatable where Value: Equatable {}
