/// What one run of a migration moved. A run that finishes an interrupted one counts only what was left.
public struct MigrationReport: Hashable, Sendable {
    /// The accounts that are signed in.
    public internal(set) var sessions: Int = 0
    /// The browser sessions, with those that have expired and are not swept yet.
    public internal(set) var browserSessions: Int = 0
    /// The secret items and the keys of protected files.
    public internal(set) var items: Int = 0
    /// The snapshots, if their backend changed.
    public internal(set) var snapshots: Int = 0
    /// The items of shared access groups that were copied. They stay in the source too, for the other apps.
    public internal(set) var sharedItems: Int = 0
    /// What did not arrive, and why. Items among them are still in the source.
    public internal(set) var skipped: [SkippedItem] = []
    /// Whether an earlier run had done everything.
    public internal(set) var wasAlreadyDone: Bool = false
}

/// A step of a migration. Later releases may add stages.
public struct MigrationStage: Hashable, Sendable, CustomStringConvertible {
    /// The stage's name.
    public let description: String

    /// Records are written to the target. The source is still the one in use.
    public static let copying: MigrationStage = MigrationStage(description: "copying")
    /// Each record is read from both stores and compared.
    public static let verifying: MigrationStage = MigrationStage(description: "verifying")
    /// The target is in use, and the source is being emptied.
    public static let deleting: MigrationStage = MigrationStage(description: "deleting")
}

/// Something that a migration, an export or an import passed over.
public struct SkippedItem: Hashable, Sendable, CustomStringConvertible {
    /// What it is, such as `session "ada"`.
    public let name: String
    /// Why it was passed over.
    public let reason: String

    package init(_ name: String, because reason: String) {
        self.name = name
        self.reason = reason
    }

    package init(_ id: SecretID, because reason: String) {
        let name: String =
            if id.generation != nil {
                "session \(Text.quoted(id.account))"
            } else if id.category == .browser {
                "browser session"
            } else if id.isFileKey {
                "key of protected files \(Text.quoted(id.account))"
            } else {
                "item \(Text.quoted(id.description))"
            }
        self.init(name, because: reason)
    }

    /// The name and the reason.
    public var description: String { "\(name): \(reason)" }
}

extension SecretStore {
    /// What a report should say of records that no listing shows. `place` follows each kind's name.
    package func namelessRecords(_ place: String = "") async throws -> [SkippedItem] {
        guard let (nameless, misfiled) = try await (self as? any NamelessCountingStore)?.countUnlistedRecords() else {
            return []
        }
        var skipped: [SkippedItem] = []
        if nameless > 0 {
            skipped.append(
                SkippedItem("records with no readable name\(place) (\(nameless))", because: "They are damaged."))
        }
        if misfiled > 0 {
            skipped.append(
                SkippedItem(
                    "misfiled records\(place) (\(misfiled))", because: "They are damaged. `keyberth rekey` mends them.")
            )
        }
        return skipped
    }
}
