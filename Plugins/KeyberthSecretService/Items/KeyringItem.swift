#if SecretService
import FoundationEssentials
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// An item's attributes and times, without its value.
struct KeyringItem: Sendable {
    enum Attribute {
        static let service: String = "service"
        static let account: String = "username"
        static let group: String = "keyberth:group"
        static let stamp: String = "keyberth:details"
    }

    /// What KeePassXC reports as attributes although no client set them.
    private static let providerAttributes: Set<String> = [
        "Title", "UserName", "URL", "Notes", "Uuid", "Path", "TOTP", "FDO_SECRETS_CONTENT_TYPE",
    ]

    let path: String
    let attributes: [String: String]
    /// In whole seconds.
    let modified: UInt64
    let isLocked: Bool
    private let label: String
    private let created: UInt64
    /// Nil for another client's item.
    private let parsedStamp: Result<ItemStamp, any Error>?

    init(path: String, properties: [String: BusValue]) throws {
        guard let entries = try properties["Attributes"]?.entries() else {
            // GDBus leaves out the properties that it cannot get, as happens while an item is being deleted.
            throw BusError(name: "NoSuchObject", description: "an item has no attributes")
        }
        let attributes: [String: String] = try entries.mapValues { try $0.text() }
        self.path = path
        self.attributes = attributes
        isLocked = try properties["Locked"]?.flag() ?? false
        label = try properties["Label"]?.text() ?? ""
        created = try properties["Created"]?.number() ?? 0
        modified = try properties["Modified"]?.number() ?? 0
        parsedStamp = attributes[Attribute.group].map { _ in
            Result { try ItemStamp(attribute: attributes[Attribute.stamp] ?? "") }
        }
    }

    /// Whether a client other than Keyberth wrote it.
    var isForeign: Bool { parsedStamp == nil }
    /// Nil also if it is damaged or of a later format.
    var stamp: ItemStamp? { try? parsedStamp?.get() }

    var id: SecretID? {
        try? SecretID(service: attributes[Attribute.service] ?? "", account: attributes[Attribute.account] ?? "")
    }

    /// The attributes by which other clients may be looking for it.
    var inheritedAttributes: [String: String] { attributes.filter { !Self.providerAttributes.contains($0.key) } }

    /// A time in the future is from a clock that has been set back, and does not count.
    func isForeign(andLaterThan time: UInt64) -> Bool {
        isForeign && modified > time && Double(modified) <= Date().timeIntervalSince1970
    }

    func isVisible(to group: String) -> Bool { isForeign || attributes[Attribute.group] == group }

    func details() throws -> SecretDetails {
        if let parsedStamp { return try parsedStamp.get().details }
        var details: SecretDetails = SecretDetails(protection: .afterFirstUnlock, thisDeviceOnly: true)
        details.label = label.isEmpty ? nil : label
        details.attributes = inheritedAttributes.filter { $0.key != Attribute.service && $0.key != Attribute.account }
        return details
    }

    /// Throws if a later release wrote it.
    func checkFormat() throws {
        if case .failure(let error as StoreError) = parsedStamp, error.code == .newerFormat { throw error }
    }

    func version(of text: Secret) -> SecretVersion {
        ItemStamp.version(of: text, salt: stamp?.salt ?? Array("\(stableHash(path)) \(created)".utf8))
    }

    func value(of text: Secret) throws -> Secret {
        guard text.count > 0 || isForeign else {
            throw StoreError(
                .damaged,
                "The keyring has the item \(PlainText.quoted(id?.description ?? path)) without its value, as when its "
                    + "provider ended before it had saved it. Write it again, or remove it.")
        }
        if let value = ValueEncoding.decode(text) { return value }
        guard isForeign else { throw StoreError.damage(to: "keyring item") }
        return text
    }
}

extension [KeyringItem] {
    /// Items of one identity, ordered so that the last is the one that counts.
    func oldestFirst() -> [KeyringItem] {
        func rank(_ item: KeyringItem) -> (UInt64, UInt64, Int, String) {
            (item.isForeign ? 0 : item.stamp?.serial ?? .max, item.modified, item.path.count, item.path)
        }

        let own: [KeyringItem] = filter { !$0.isForeign }.sorted { rank($0) < rank($1) }
        let foreign: [KeyringItem] = filter(\.isForeign).sorted { rank($0) < rank($1) }
        // A finished write of ours leaves no other item, so within the same second the other client came later.
        return foreign.last?.modified ?? 0 >= own.last?.modified ?? 0 ? own + foreign : foreign + own
    }
}
#endif
