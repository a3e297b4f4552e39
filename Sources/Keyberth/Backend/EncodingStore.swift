/// A store that other programs read too, and that cannot keep every value as it is.
public protocol EncodingStore: SecretStore {
    /// Whether those programs would find an encoded form in place of this value.
    func encodes(_ value: Secret) -> Bool
}
