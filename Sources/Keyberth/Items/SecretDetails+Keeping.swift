#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// A store that accepts a write while it cannot show the item. When it makes the write, it stores
/// ``SecretDetails/resolved(over:)`` in place of the details that it was given.
public protocol DeferringStore: SecretStore {}

extension SecretDetails {
    /// It travels as an attribute, so that a waiting write keeps the format that every release reads.
    private static let deferredAttribute: String = SecretID.reservedPrefix + "keep"

    /// These details, with `fields` as `old` has them.
    func keeping(_ fields: SecretOptions.Fields, of old: SecretDetails) -> SecretDetails {
        var merged: SecretDetails = self
        if fields.contains(.protection) { merged.protection = old.protection }
        if fields.contains(.thisDeviceOnly) { merged.thisDeviceOnly = old.thisDeviceOnly }
        if fields.contains(.requiresPassphrase) { merged.requiresPassphrase = old.requiresPassphrase }
        if fields.contains(.label) { merged.label = old.label }
        if fields.contains(.attributes) { merged.attributes = old.attributes }
        merged.attributes[SecretKind.attribute] = (fields.contains(.kind) ? old : self).attributes[SecretKind.attribute]
        merged.attributes[Self.expiryAttribute] =
            (fields.contains(.expiresAt) ? old : self).attributes[Self.expiryAttribute]
        merged.requiresPresence = (fields.contains(.requiresPresence) ? old : self).requiresPresence
        merged.attributes[Self.deferredAttribute] = nil
        return merged
    }

    /// These details, with a note for a ``DeferringStore`` of what the item keeps.
    func deferring(_ fields: SecretOptions.Fields) -> SecretDetails {
        var noted: SecretDetails = self
        noted.attributes[Self.deferredAttribute] = String(fields.rawValue)
        return noted
    }

    /// The details to store in place of `old`, which is nil for a new item.
    public func resolved(over old: SecretDetails?) -> SecretDetails {
        guard let bits = attributes[Self.deferredAttribute].flatMap({ Int($0) }) else { return self }
        return keeping(
            SecretOptions.Fields(rawValue: bits), of: old.flatMap { $0.hasExpired(at: Date()) ? nil : $0 } ?? self)
    }
}
