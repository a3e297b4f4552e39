/// One value of a preferences file in any format, with what it takes to write the file again without it.
package struct AuditNode: Sendable {
    package enum Value: Sendable, Equatable {
        case text(String)
        case data([UInt8])
        case dictionary
        case list
        case other
    }

    package var value: Value
    /// Nil for the root and in a list.
    package var key: String?
    package var children: [AuditNode] = []
    /// In a text format, where the key and the value are. In a binary one, where the value is.
    package var span: Range<Int> = 0..<0
    /// In JSON, where the comma after it is. In a binary property list, where its key is.
    var companion: Range<Int>?
    /// Whether its place in the format makes it a credential. If this is nil, its key decides.
    package var isSensitive: Bool?
    /// Why it could not be moved. It completes "The file …".
    package var obstacle: String?
    var isCredential: Bool = false

    package init(_ value: Value) { self.value = value }

    /// The ranges of text to cut, so that the credentials are gone and the rest is as it was.
    var cuts: [Range<Int>] {
        var cuts: [Range<Int>] = children.flatMap { child in
            child.isCredential ? [child.span] + (child.companion.map { [$0] } ?? []) : child.cuts
        }
        if children.last?.isCredential == true, let comma = children.last(where: { !$0.isCredential })?.companion {
            cuts.append(comma)
        }
        return cuts
    }

    /// Whether this has just the values of `whole` that are no credentials. Keys are not compared, because a repeated
    /// one is numbered by its place.
    func holdsTheRest(of whole: AuditNode) -> Bool {
        value == whole.value
            && children.elementsEqual(whole.children.lazy.filter { !$0.isCredential }) { $0.holdsTheRest(of: $1) }
    }
}
