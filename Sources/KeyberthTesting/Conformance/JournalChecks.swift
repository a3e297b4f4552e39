import FoundationEssentials
import Keyberth

/// The contract of `SessionJournal`.
struct JournalChecks {
    let journal: any SessionJournal

    var all: [Check] {
        [
            Check("journal: compare-and-swap", compareAndSwap), Check("journal: names", names),
            Check("journal: pending work", pendingWork), Check("journal: one winner", oneWinner),
            Check("journal: locks exclude", locksExclude), Check("journal: locks are handed over", handOver),
        ]
    }

    private func newEntry(pending: Bool = false) -> JournalEntry {
        var entry: JournalEntry = .signedIn(Generation())
        if pending { entry.signOut(at: Date(), revoking: true) }
        return entry
    }

    private func compareAndSwap() async throws {
        let account: AccountID = try AccountID(uniqueName())
        var current: JournalEntry?
        try expect(await journal.entry(for: account) == nil, "a new account has no entry")
        for next in [newEntry(), newEntry(pending: true), nil] {
            for wrong in [newEntry(), nil] where wrong != current {
                try expect(await !journal.replace(wrong, with: next, for: account), "a stale replacement is refused")
            }
            try expect(await journal.entry(for: account) == current, "a refused replacement changes nothing")
            try expect(await journal.replace(current, with: next, for: account), "the current entry can be replaced")
            try expect(await journal.entry(for: account) == next, "a read gives the latest entry")
            current = next
        }
    }

    private func names() async throws {
        let prefix: String = uniqueName()
        let entries: [(AccountID, JournalEntry)] = try awkwardNames.map { (try AccountID(prefix + $0), newEntry()) }
        for (account, entry) in entries { _ = try await journal.replace(nil, with: entry, for: account) }
        let listed: [AccountID: JournalEntry] = try await journal.entries(onlyWithPendingWork: false)
        for (account, entry) in entries {
            let found: JournalEntry? = try await journal.entry(for: account)
            try expect(
                found == entry && listed[account] == entry, "\(Text.quoted(account.description)) has its own entry")
            _ = try await journal.replace(entry, with: nil, for: account)
        }
    }

    private func pendingWork() async throws {
        let account: AccountID = try AccountID(uniqueName())
        var current: JournalEntry?
        for next in [newEntry(pending: true), newEntry(), newEntry(pending: true), nil] {
            _ = try await journal.replace(current, with: next, for: account)
            current = next
            try expect(await journal.entries(onlyWithPendingWork: false)[account] == next, "all entries are listed")
            try expect(
                await journal.entries(onlyWithPendingWork: true)[account]
                    == (next?.hasPendingWork == true ? next : nil),
                "an entry is listed as pending just while it has work")
        }
    }

    private func oneWinner() async throws {
        let account: AccountID = try AccountID(uniqueName())
        var current: JournalEntry?
        for _ in 0..<4 {
            let winners: [JournalEntry] = try await concurrently(6) { [current] _ in
                let mine: JournalEntry = newEntry()
                return try await journal.replace(current, with: mine, for: account) ? [mine] : []
            }.flatMap { $0 }
            current = try await journal.entry(for: account)
            try expect(winners == [current], "of six rival replacements, one wins and is stored")
        }
        _ = try await journal.replace(current, with: nil, for: account)
    }

    private func locksExclude() async throws {
        let name: String = uniqueName()
        try await journal.withLock(name, waiting: .zero, for: "a free lock") {
            for timeout in [Duration.zero, .milliseconds(30)] {
                let rival: (any HeldLock)? = try await journal.lock(name, waiting: timeout)
                await rival?.release()
                try expect(rival == nil, "a held lock cannot be taken, even in the same process")
            }
            try await journal.withLock(name + "-other", waiting: .zero, for: "a lock of another name") {}
        }
        try await journal.withLock(name, waiting: .zero, for: "a lock that was released") {}
    }

    private func handOver() async throws {
        let name: String = uniqueName()
        _ = try await concurrently(4) { _ in
            try await journal.withLock(name, waiting: .seconds(60), for: "a lock that others take in turn") {
                try await Task.sleep(for: .milliseconds(5))
            }
        }
        let held: (any HeldLock)? = try await journal.lock(name, waiting: .zero)
        await Task {
            withUnsafeCurrentTask { $0?.cancel() }
            await held?.release()
        }.value
        try await journal.withLock(name, waiting: .seconds(10), for: "a lock that a cancelled task released") {}
    }
}
