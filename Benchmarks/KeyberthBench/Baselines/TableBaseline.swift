#if Vault && SecretService && Postgres
/// Numbered values in a store that is not Keyberth. Each call returns its nanoseconds.
protocol TableBaseline {
    /// Throws unless the stored value is the expected one.
    func read(_ expected: Payload) throws -> Int
    /// Durably adds or replaces the value.
    func write(_ payload: Payload) throws -> Int
}
#endif
