#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// One of the ways to open a store. Any of them opens everything.
public struct KeySlot: Hashable, Sendable {
    package static let recovery: String = "recovery"

    /// The key source's name, or eight hexadecimal digits for a recovery code. A rekey keeps it.
    public let id: String
    /// The key source's name, or `recovery`.
    public let source: String
    /// When a recovery code was added. It is nil for a key source.
    public let addedAt: Date?

    package init(id: String, source: String, addedAt: Date?) {
        self.id = id
        self.source = source
        self.addedAt = addedAt
    }

    /// Whether a recovery code opens it.
    public var isRecoveryCode: Bool { source == Self.recovery && id != source }
}
