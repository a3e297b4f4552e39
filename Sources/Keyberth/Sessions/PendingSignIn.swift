#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// The record that carries a sign-in from the replica that sent a browser away to the one that it comes back to.
package struct PendingSignIn: Sendable {
    package let account: AccountID
    package let provider: String
    package let issuer: Issuer?
    package let redirectURL: String
    package let verifier: Secret

    package init(account: AccountID, provider: Providers.Provider, redirectURL: String, verifier: Secret) {
        self.account = account
        self.provider = provider.name
        issuer = provider.authority.issuer
        self.redirectURL = redirectURL
        self.verifier = verifier
    }

    init(decoding stored: Secret) throws {
        var reader: RecordReader = RecordReader(stored, of: "pending sign-in")
        try reader.version()
        account = try AccountID(reader.text())
        provider = try reader.text()
        issuer = Issuer(json: try JSON(parsing: Array(reader.text().utf8), of: "pending sign-in"))
        redirectURL = try reader.text()
        verifier = try reader.secret()
        try reader.end()
    }

    /// `key` is a hash of what the browser must show to finish.
    package func save(under key: String, for lifetime: Duration, in storage: SessionStorage) async throws {
        let writer: RecordWriter = RecordWriter()
        writer.byte(1)
        for text in [account.description, provider, (issuer?.json ?? .null).text, redirectURL] { writer.field(text) }
        writer.field(verifier)
        let value: Secret = writer.secret()
        var details: SecretDetails = storage.details
        details.expiresAt = storage.now() + lifetime / .seconds(1)
        try await storage.fence.writing {
            _ = try await storage.store.write(value, to: Self.id(key), details: details, expecting: nil)
        }
        Sweeper(storage).startIfDue()
    }

    /// Removes the record and returns it. Of all who try, only one gets it, and none after its expiry.
    package static func take(_ key: String, from storage: SessionStorage) async throws -> PendingSignIn? {
        try await storage.fence.writing {
            guard let stored = try await storage.store.read(id(key)).get() else { return nil }
            do { try await storage.store.remove(id(key), expecting: stored.version) } catch let error as StoreError
                where error.code == .conflict
            {
                return nil
            }
            return stored.details.hasExpired(at: storage.now()) ? nil : try PendingSignIn(decoding: stored.value)
        }
    }

    private static func id(_ key: String) -> SecretID { SecretID(reserved: "sign-in", account: key) }
}
