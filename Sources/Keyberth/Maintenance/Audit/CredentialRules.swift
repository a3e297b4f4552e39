/// What an audit takes for a credential.
package protocol CredentialRules: Sendable {
    /// Why the value is a credential, or nil. `isSensitive` says whether its key, or one above it, names one.
    func reason(for value: [UInt8], key: String?, isSensitive: Bool) -> String?

    /// False for a key that is itself a credential.
    func mayPrint(key: String) -> Bool
}

/// The rules for an app's own preferences.
package struct PreferenceRules: CredentialRules {
    package static let namedByKey: String = "its key names a credential"

    package init() {}

    package func reason(for value: [UInt8], key: String?, isSensitive: Bool) -> String? {
        CredentialSigns.form(of: value)
            ?? (isSensitive && !CredentialSigns.isPlaceholder(value) ? Self.namedByKey : nil)
    }

    package func mayPrint(key: String) -> Bool { CredentialSigns.form(of: Array(key.utf8)) == nil }
}
