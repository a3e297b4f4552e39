import KeyberthSystem

/// The keys and list positions that lead to a value. It keeps only what a name needs, so a long key is paid for once
/// and not once for each value under it.
struct AuditPath {
    private static let keptScalars: Int = 56

    /// The whole path or, once that cannot be a name, its end.
    private var text: String = ""
    private var isWhole: Bool = true
    private var isRoot: Bool = true
    private var hash: UInt64 = stableHash("")

    /// A name that a secret can have. One that is too long keeps its end, which says the most.
    var name: String {
        if isWhole, !text.isEmpty { return text }
        return "\(String(hash, radix: 16))-\(String(decoding: text.utf8.filter { $0 != 0 }, as: UTF8.self))"
    }

    func appending(_ step: String) -> AuditPath {
        let added: String = (isRoot ? "" : ".") + (step.utf8.count > Limits.identifier * 4 ? step : Text.composed(step))
        var path: AuditPath = self
        path.isRoot = false
        path.hash = stableHash(added, continuing: hash)
        path.text += added
        path.isWhole = isWhole && path.text.utf8.count <= Limits.identifier && !added.utf8.contains(0)
        if !path.isWhole { path.text = String(path.text.unicodeScalars.suffix(Self.keptScalars)) }
        return path
    }
}
