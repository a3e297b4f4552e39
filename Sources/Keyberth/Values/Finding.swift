/// One thing that ``Stores/examine()`` found.
public struct Finding: Hashable, Sendable {
    /// How much a finding matters.
    public struct Severity: Hashable, Sendable, CustomStringConvertible {
        /// The severity's name.
        public let description: String

        /// All is well, or this is only worth knowing.
        public static let ok: Severity = Severity(description: "ok")
        /// It works, but protects less than it could.
        public static let warning: Severity = Severity(description: "warning")
        /// It does not work, or data is at risk.
        public static let problem: Severity = Severity(description: "problem")
    }

    /// How much it matters.
    public let severity: Severity
    /// What was examined, such as "session bus".
    public let subject: String
    /// What was found.
    public let message: String
    /// What to do about it.
    public let remedy: String?

    /// Makes a finding.
    public init(_ severity: Severity, _ subject: String, _ message: String, remedy: String? = nil) {
        self.severity = severity
        self.subject = subject
        self.message = message
        self.remedy = remedy
    }

    /// Makes a problem of an error, whose message gives the cause in its first sentence and then the remedy.
    public init(_ subject: String, _ error: any Error) {
        let parts: [Substring] = "\(StoreError.translate(error))".split(separator: ". ", maxSplits: 1)
        let remedy: String? = parts.count == 2 ? String(parts[1]) : nil
        self.init(.problem, subject, "\(parts.first ?? "")\(remedy == nil ? "" : ".")", remedy: remedy)
    }
}
