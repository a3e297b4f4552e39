/// One section of the configuration: a backend and its settings.
///
/// A backend ignores the settings that belong to another, so that changing backend is a change of one line.
public struct BackendSettings: Hashable, Sendable, CustomStringConvertible, CustomReflectable {
    /// The backend's name, in any letter case.
    public var backend: String
    /// The protection class of what is saved. The default is ``Protection/afterFirstUnlock``.
    public var protection: Protection?
    /// Whether what is saved stays on this device. The default is true where the backend offers it.
    public var thisDeviceOnly: Bool?
    /// Where the key comes from: `file` (the default), `passphrase`, `secret-service`, `systemd-credential`,
    /// or the name of a key provider among the plugins.
    public var key: String?
    /// For the key `file`: a file of 64 hexadecimal digits that you provide, in place of one made on first use.
    public var keyFile: String?
    /// While the key changes: the file of the old one, which is accepted too. A rekey moves the store to the new one.
    public var previousKeyFile: String?
    /// For the key `systemd-credential`: the credential's name. The default is `keyberth.key`.
    public var credential: String?
    /// For PostgreSQL: a libpq connection string.
    public var url: String?
    /// Further settings, which the backend itself names and checks.
    public var options: [String: String] = [:]

    /// Makes a section with default settings.
    public init(backend: String) { self.backend = backend }

    /// The backend's name. The settings are left out, because a URL may hold a password.
    public var description: String { backend }
    /// Shows `dump` the backend's name alone.
    public var customMirror: Mirror { Mirror(self, children: ["backend": backend]) }

    /// Throws a configuration error if ``options`` has a key outside `known`.
    public func checkOptions(known: [String]) throws {
        for name in options.keys.sorted() where !known.contains(name) {
            let hint: String = Text.suggestion(for: name, among: known)
            throw StoreError(.configuration, "The backend \(backend) has no option \(Text.quoted(name)). \(hint)")
        }
    }

    /// These settings, with those of `sessions` filled in if both name the same store.
    func inheriting(from sessions: BackendSettings) -> BackendSettings {
        guard backend.lowercased() == sessions.backend.lowercased(), url == nil || url == sessions.url else {
            return self
        }
        var merged: BackendSettings = self
        merged.key = key ?? sessions.key
        merged.keyFile = keyFile ?? sessions.keyFile
        merged.previousKeyFile = previousKeyFile ?? sessions.previousKeyFile
        merged.credential = credential ?? sessions.credential
        merged.url = sessions.url
        merged.options.merge(sessions.options) { own, _ in own }
        return merged
    }

    /// A setting that was given the key itself would be repeated in errors.
    static func looksLikeKey(_ text: String) -> Bool { text.count == 64 && text.allSatisfy(\.isHexDigit) }

    func differsInSchema(from other: BackendSettings) -> Bool {
        location.backend == "postgres" && options["schema"] != other.options["schema"]
    }

    /// What decides which store is opened, without what only applies to the items saved there.
    var location: BackendSettings {
        var copy: BackendSettings = self
        copy.backend = backend.lowercased()
        copy.key = key?.lowercased()
        copy.protection = nil
        copy.thisDeviceOnly = nil
        return copy
    }
}
