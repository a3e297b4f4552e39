#if Sodium
import Keyberth

/// What `keyberth doctor` has found among a store's rows.
struct RecordTally {
    var intact: Int = 0
    var unchecked: Int = 0
    /// Those whose value is damaged.
    var names: [String] = []
    var nameless: Int = 0
    var namelessEntries: Int = 0
    /// Those that open, but with damage to a column that they are found by.
    var misfiled: Int = 0

    func findings(in store: String) -> [Finding] {
        let more: String = unchecked > 0 ? " Not checked, for want of their key: \(unchecked)." : ""
        var findings: [Finding] = [Finding(.ok, "records", "Intact in \(store): \(intact).\(more)")]
        if case let count = names.count + nameless, count > 0 {
            let shown: [String] =
                names.prefix(20).map(Text.quoted) + (nameless > 0 ? ["\(nameless) with no readable name"] : [])
            findings.append(
                Finding(
                    .problem, "records", "Damaged: \(count) (\(shown.joined(separator: ", "))).",
                    remedy: "Save or remove each of them, sign the account in again, or restore a backup."
                        + (nameless > 0 ? " `keyberth rekey` discards those with no readable name." : "")))
        }
        if namelessEntries > 0 { findings.append(Finding(namelessEntries: namelessEntries)) }
        if misfiled > 0 {
            findings.append(
                Finding(
                    .problem, "records", "Damaged so that listings and queries can miss them: \(misfiled).",
                    remedy: "Run `keyberth rekey`, which files them again."))
        }
        return findings
    }
}
#endif
