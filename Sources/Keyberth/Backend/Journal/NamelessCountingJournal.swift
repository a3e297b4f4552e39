/// A journal whose listings pass over entries so damaged that they no longer tell their account.
package protocol NamelessCountingJournal: SessionJournal {
    func countNamelessEntries() async throws -> Int
}

extension Finding {
    package init(namelessEntries count: Int) {
        self.init(
            .problem, "journal", "Damaged entries with no readable name: \(count). Each may be a sign-out.",
            remedy: "Sign their accounts in or out, or restore a backup. If you do not know them, "
                + "`keyberth export --include-device-only` and an import into a new store keep the other sessions and the secrets. "
                + "An export holds no protected file or preference, and `erase` deletes those.")
    }
}
