#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// What Keyberth itself records of a session. It is a JSON object in a reserved field of the record, which a process
/// that knows nothing of it keeps like any other field.
struct SessionNotes: Sendable {
    static let field: String = "keyberth:notes"

    var issuer: Issuer?
    /// When the record was written, in seconds since 1970.
    var savedAt: Int?
    /// The failed refreshes in a row.
    var refresh: RetryState?
    var revocation: RetryState?
    /// What a later release wrote.
    private var unknown: [JSON.Member] = []

    init(issuer: Issuer?, savedAt: Date) {
        self.issuer = issuer
        self.savedAt = savedAt.wholeSeconds
    }

    init(_ stored: Secret?) throws {
        guard let stored else { return }
        let damage: StoreError = StoreError(.damaged, "The session's record of its server is damaged. Sign in again.")
        guard let members = (try? JSON(parsing: stored.revealBytes(), of: "notes"))?.members else { throw damage }
        for member in members {
            switch member.key {
            case "issuer":
                issuer = Issuer(json: member.value)
                if issuer == nil { throw damage }
            case "savedAt": savedAt = member.value.integer
            case "refresh": refresh = RetryState(json: member.value)
            case "revocation": revocation = RetryState(json: member.value)
            default: unknown.append(member)
            }
        }
    }

    var encoded: Secret {
        let known: JSON = JSON([
            "issuer": issuer?.json, "savedAt": savedAt.map { JSON($0) }, "refresh": refresh?.json,
            "revocation": revocation?.json,
        ])
        return Secret(bytes: JSON.object((known.members ?? []) + unknown).bytes)
    }
}
