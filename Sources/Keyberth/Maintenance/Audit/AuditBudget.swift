import KeyberthSystem

/// How much one file may unfold to, together with the documents inside its values.
///
/// A binary property list can share one object among any number of places, so its size alone bounds nothing.
package struct AuditBudget: Sendable {
    private static let valueLimit: Int = 1_000_000
    private static let byteLimit: Int = 3 * Limits.preferencesFile
    private static let matchLimit: Int = 100_000

    private let subject: String
    private let allowed: (values: Int, bytes: Int)
    private var values: Int = 0
    private var bytes: Int = 0
    private var matches: Int = 0

    package init(forFileOf size: Int, subject: String) {
        self.subject = subject
        allowed = (min(Self.valueLimit, 4 * size + 16_384), min(Self.byteLimit, 64 * size + (1 << 20)))
    }

    var isSpent: Bool { values > allowed.values || bytes > allowed.bytes || matches > Self.matchLimit }

    package mutating func spend(values: Int = 0, bytes: Int = 0, matches: Int = 0) throws {
        self.values += values
        self.bytes += bytes
        self.matches += matches
        guard isSpent else { return }
        let excess: String =
            if self.values > allowed.values {
                "unfolds to more than \(allowed.values) values"
            } else if self.bytes > allowed.bytes {
                "unfolds to more than \(describeSize(allowed.bytes))"
            } else {
                "has more than \(Self.matchLimit) matches"
            }
        throw StoreError(
            .tooLarge, "The \(subject) \(excess), which is over the limit of an audit. Audit its parts one by one.")
    }
}
