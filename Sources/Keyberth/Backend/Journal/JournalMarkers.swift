import KeyberthSystem

/// Tells a file journal that was lost with the data folder from one in which nobody is signed in. Its functions block.
///
/// The key folder has an empty file for each journal file with a signed-in account. They count only while the journal's
/// own folder lacks its marker, because release 1.0.0 signs out without removing them.
struct JournalMarkers: Sendable {
    private let journal: String
    private let folder: String

    init(journal: String, keyFolder: String) {
        self.journal = journal
        folder = "\(keyFolder)/\(Folder.lastComponent(of: journal))"
    }

    private var marker: String { "\(journal)/exists" }

    /// Whether the journal file with this stem, which is missing, was lost.
    func isLost(_ stem: String) throws -> Bool {
        do {
            return try FileStatus.of(path(for: stem)) != nil && FileStatus.of(marker) == nil
        } catch let error as SystemError where error.kind == .danglingLink {
            // With its marker there, the journal does not need the key folder.
            guard try FileStatus.of(marker) != nil else { throw error }
            return false
        }
    }

    /// Makes the journal's marker if it is missing. Each lost file comes back empty first, which reads as damaged until
    /// its account signs in or out. `isSignedIn` is asked about the files that are there.
    func prepare(isSignedIn: (_ stem: String) -> Bool) throws {
        guard try FileStatus.of(marker) == nil else { return }
        try Folder.make(journal)
        // The key folder may be the data folder, and then holds the journal's own files too.
        for name in try Folder.names(in: folder).filter({ $0.allSatisfy(\.isHexDigit) })
        where try FileStatus.of("\(journal)/\(name).json") == nil {
            _ = try OpenFile.updating("\(journal)/\(name).json")
        }
        try Folder.synchronize(journal)
        _ = try OpenFile.updating(marker)
        for name in try Folder.names(in: journal) where name.hasSuffix(".json") {
            let stem: String = "\(journal)/\(name.dropLast(5))"
            if isSignedIn(stem) { note(stem, isSignedIn: true) }
        }
    }

    /// A key folder that cannot be written is no reason to fail a sign-in or a sign-out that is already stored.
    func note(_ stem: String, isSignedIn: Bool) {
        let path: String = path(for: stem)
        guard isSignedIn else {
            try? Folder.remove(path)
            return
        }
        guard (try? FileStatus.of(path)) == nil, (try? OpenFile.updating(path)) != nil else { return }
        try? Folder.synchronize(folder)
    }

    private func path(for stem: String) -> String { "\(folder)/\(Folder.lastComponent(of: stem))" }
}
