/// Which secret items to find. An item must match every part that is given.
public struct SecretQuery: Hashable, Sendable {
    /// The service to match.
    public var service: String?
    /// The account to match.
    public var account: String?
    /// The kind to match.
    public var kind: SecretKind?
    /// Attributes that the item must have, with these values.
    public var attributes: [String: String]

    /// Makes a query. With no arguments it matches every item.
    public init(
        service: String? = nil, account: String? = nil, kind: SecretKind? = nil, attributes: [String: String] = [:]
    ) {
        self.service = service
        self.account = account
        self.kind = kind
        self.attributes = attributes
    }

    /// What a store can narrow the search by.
    func selection() throws -> ListSelection {
        var selection: ListSelection = ListSelection(.item)
        selection.service = try service.map { try Text.identifier($0, of: "service name") }
        selection.account = try account.map { try Text.identifier($0, of: "secret's name") }
        // An item with no kind is a generic password, so that kind has no index.
        let byKind: (String, String)? = kind.flatMap {
            $0 == .genericPassword ? nil : (SecretKind.attribute, $0.description)
        }
        selection.attribute = attributes.min { $0.key < $1.key }.map { ($0.key, $0.value) } ?? byKind
        return selection
    }

    func matches(_ details: SecretDetails) -> Bool {
        (kind == nil || kind == details.kind) && attributes.allSatisfy { details.attributes[$0.key] == $0.value }
    }
}
