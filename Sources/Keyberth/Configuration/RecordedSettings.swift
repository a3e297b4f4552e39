import KeyberthSystem

/// A backend's settings as Keyberth's own files hold them: all that picks the store, and no password.
///
/// The form is a section of the configuration. Release 1.0.0 takes any other member for damage, so what was left out
/// is listed in an option. A backend refuses an option that it does not know, and so is not opened with half of them.
struct RecordedSettings: Equatable, Sendable {
    private static let marker: String = SecretID.reservedPrefix + "withheld"
    private static let withheldURL: String = "url"
    private static let withheldOptions: String = "options"

    /// A value that had to be left out whole is empty.
    private(set) var settings: BackendSettings
    private var lacksURLPassword: Bool = false
    private var lacksOptionPassword: Bool = false
    /// False for a record of release 1.0.0, which has no options, and no url if that may have held a password.
    private(set) var isCurrentForm: Bool = true

    init(_ given: BackendSettings) {
        settings = given.location
        settings.previousKeyFile = nil
        if let file = given.keyFile, !file.hasPrefix("/"), let folder = try? Folder.resolve(".") {
            settings.keyFile = "\(folder)/\(file)"
        }
        settings.url = given.url.map { ConnectionString.withoutPasswords($0) ?? "" }
        for (name, value) in given.options {
            let bare: String? = ConnectionString.namesPassword(name) ? nil : ConnectionString.withoutPasswords(value)
            settings.options[name] = bare ?? ""
        }
        lacksURLPassword = settings.url != given.url
        lacksOptionPassword = settings.options != given.options
    }

    /// Takes what was read from a file.
    init(read section: BackendSettings, hasOptions: Bool = true) {
        settings = section.location
        let withheld: [Substring] = settings.options.removeValue(forKey: Self.marker)?.split(separator: " ") ?? []
        lacksURLPassword = withheld.contains(Self.withheldURL[...]) || settings.url == ""
        lacksOptionPassword = withheld.contains(Self.withheldOptions[...])
        isCurrentForm = hasOptions
    }

    var json: JSON {
        var options: [String: String] = settings.options
        let withheld: [String] =
            (lacksURLPassword ? [Self.withheldURL] : []) + (lacksOptionPassword ? [Self.withheldOptions] : [])
        if !withheld.isEmpty { options[Self.marker] = withheld.joined(separator: " ") }
        return JSON([
            "backend": .string(settings.backend), "key": settings.key.map(JSON.string),
            "keyFile": settings.keyFile.map(JSON.string), "credential": settings.credential.map(JSON.string),
            "url": settings.url.map(JSON.string),
            "options": .object(options.sorted(by: <).map { JSON.Member($0.key, .string($0.value)) }),
        ])
    }

    /// Whether the settings alone show that `current` is this store. If not, it may still be, spelled another way.
    func namesSameStore(as current: BackendSettings) -> Bool {
        let other: BackendSettings = RecordedSettings(current).settings
        guard settings.backend == other.backend else { return false }
        if let known = BuiltInBackend(named: settings.backend), !known.hasURL { return true }
        if isCurrentForm, settings.differsInSchema(from: other) { return false }
        let hasSameURL: Bool = settings.url == other.url || (!isCurrentForm && settings.url == nil)
        guard isCurrentForm, BuiltInBackend(named: settings.backend) == nil else { return hasSameURL }
        return hasSameURL && settings.options.filter { $0.value != "" } == other.options.filter { $0.value != "" }
    }

    /// Settings that open the recorded store, with what `current` can supply. Nil if they might open another.
    func completed(from current: BackendSettings) -> BackendSettings? {
        var whole: BackendSettings = settings
        // The key may have changed since, and the old file be gone.
        if settings.backend == current.location.backend, current.previousKeyFile != nil {
            (whole.key, whole.credential) = (current.key, current.credential)
            (whole.keyFile, whole.previousKeyFile) = (current.keyFile, current.previousKeyFile)
        }
        let known: BuiltInBackend? = BuiltInBackend(named: settings.backend)
        if known?.hasURL == false { return whole }
        guard known != nil || (isCurrentForm && !lacksOptionPassword) else { return nil }
        if lacksURLPassword, let url = settings.url {
            let restored: String? = current.url.flatMap { ConnectionString.restoring(url, from: $0) }
            // PostgreSQL may let it in with a password file, and otherwise refuses. It never answers from elsewhere.
            guard let usable = restored ?? (known != nil && !url.isEmpty ? url : nil) else { return nil }
            whole.url = usable
        }
        return known != nil && whole.url == nil && !isCurrentForm ? nil : whole
    }
}
