#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// A session as it is stored.
package struct SessionRecord: Sendable, Equatable {
    package var session: AuthSession
    /// When a refresh produced it; nil after a sign-in or a save.
    package var refreshedAt: Date?
    /// In the spool only: the credential whose refresh produced it. The spool counts while the record still holds that.
    package var spent: Secret?
    /// The encoded ``SessionNotes``, which a plain read has no need to parse.
    package var notes: Secret?

    package init(_ session: AuthSession, refreshedAt: Date? = nil, spent: Secret? = nil) {
        self.session = session
        self.refreshedAt = refreshedAt
        self.spent = spent
    }

    package init(decoding record: Secret) throws {
        var reader: RecordReader = RecordReader(record, of: "session")
        try reader.version()
        session = AuthSession(accessToken: try reader.secret())
        session.refreshToken = try reader.flag() ? try reader.secret() : nil
        session.expiresAt = try reader.date()
        session.scope = try reader.flag() ? try reader.text() : nil
        for _ in 0..<(try reader.count()) {
            let name: String = try reader.text()
            session.fields[name] = try reader.secret()
        }
        notes = session.fields.removeValue(forKey: SessionNotes.field)
        refreshedAt = try reader.date()
        spent = try reader.flag() ? try reader.secret() : nil
        try reader.end()
    }

    /// A spool's record as the session's own.
    package var settled: SessionRecord {
        var record: SessionRecord = self
        record.spent = nil
        return record
    }

    func readNotes() throws -> SessionNotes { try SessionNotes(notes) }

    /// Whether it is within the limits of a record.
    var fits: Bool { (try? encoded()) != nil }

    package func encoded() throws -> Secret {
        let writer: RecordWriter = RecordWriter(capacity: session.accessToken.count + 256)
        writer.byte(1)
        writer.field(session.accessToken)
        writer.optional(session.refreshToken)
        writer.optional(session.expiresAt)
        writer.optional(session.scope.map { Secret($0) })
        // A server's field of the same name must not pass for the notes.
        var fields: [String: Secret] = session.fields
        fields[SessionNotes.field] = notes
        writer.count(fields.count)
        var size: Int = session.accessToken.count + (session.refreshToken?.count ?? 0)
        for (name, value) in fields.sorted(by: { $0.key < $1.key }) {
            writer.field(name)
            writer.field(value)
            if name != SessionNotes.field { size += value.count }
        }
        writer.optional(refreshedAt)
        writer.optional(spent)
        let record: Secret = writer.secret()
        try Limits.check(size, of: "session", against: Limits.secret)
        try Limits.check(record.count, of: "session with its field names", against: Limits.record)
        return record
    }
}

/// A record that could be read, and what it takes to replace it.
struct IntactRecord: Sendable {
    let id: SecretID
    let stored: StoredSecret
    let content: SessionRecord
}

extension RecordReader {
    fileprivate mutating func date() throws -> Date? {
        try flag() ? Date(timeIntervalSinceReferenceDate: Double(bitPattern: try word())).ifNumber : nil
    }
}

extension RecordWriter {
    fileprivate func optional(_ value: Secret?) {
        flag(value != nil)
        if let value { field(value) }
    }

    fileprivate func optional(_ date: Date?) {
        let known: Date? = date?.ifNumber
        flag(known != nil)
        if let known { word(known.timeIntervalSinceReferenceDate.bitPattern) }
    }
}

extension Date {
    /// A date that is NaN equals nothing, so a record that held one would always seem to have just changed.
    fileprivate var ifNumber: Date? { timeIntervalSinceReferenceDate.isNaN ? nil : self }
}
