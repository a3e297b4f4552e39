#if Sodium
import Keyberth
import KeyberthSystem

/// What a folder holds, at any depth, by paths relative to it. Making one blocks.
struct FolderSurvey: Sendable {
    private static let badName: StoreError = StoreError(.invalidInput, "Its name is not UTF-8. Rename it.")

    private(set) var files: [(name: String, size: Int)] = []
    private(set) var drafts: [String] = []
    /// What has been skipped or has failed already.
    private(set) var report: ProtectReport = ProtectReport()

    init(_ folder: String, for call: BlockingCall) throws {
        var waiting: [String] = try Folder.names(in: folder).reversed()
        var repaired: Set<[UInt8]> = []
        while let name = waiting.popLast() {
            try call.check(waitingFor: "the list of files in \(Text.quoted(folder))")
            do {
                // Such a name, as it is read, may be that of another file.
                if name.unicodeScalars.contains("\u{FFFD}"), !repaired.insert(Array(name.utf8)).inserted {
                    throw Self.badName
                }
                waiting += try add(name, at: "\(folder)/\(name)").reversed().map { "\(name)/\($0)" }
            } catch {
                report.failures.append(try ProtectReport.Failure(name, error))
            }
        }
    }

    /// Returns the names within it, if it is a folder.
    private mutating func add(_ name: String, at path: String) throws -> [String] {
        guard let status = try FileStatus.of(path) else {
            guard name.unicodeScalars.contains("\u{FFFD}") else { return [] }
            throw Self.badName
        }
        if status.isFolder { return try Folder.names(in: path) }
        if !status.isRegular {
            report.skipped.append(SkippedItem(name, because: "It is not a regular file."))
        } else if AtomicFile.isDraft(Folder.lastComponent(of: name)) {
            drafts.append(name)
        } else if try !BackupTag.isTag(path) {
            files.append((name, status.size))
        }
        return []
    }

    /// Leaves out the files that may hold the keys they would be encrypted under. They are encrypted already.
    mutating func skipKeyHolders(in folder: String, of stores: Stores, for call: BlockingCall) throws {
        var reasons: [[UInt8]: String] = [Array("KBEXPORT".utf8): "It is an export, which must open without the store."]
        let settings: BackendSettings = stores.configuration.sessions
        if [settings.backend, settings.key].contains(where: { $0?.lowercased() == "secret-service" }) {
            reasons[[0x03, 0xD9, 0xA2, 0x9A]] = "It is a KeePass database, which may be the store's keyring."
        }
        var kept: [(name: String, size: Int)] = []
        for file in files {
            try call.check(waitingFor: "the files in \(Text.quoted(folder))")
            // One that cannot be read fails in its turn.
            let start: [UInt8] = (try? OpenFile.reading("\(folder)/\(file.name)")?.read(upTo: 8)) ?? []
            if let reason = reasons.first(where: { start.starts(with: $0.key) })?.value {
                report.skipped.append(SkippedItem(file.name, because: reason))
            } else {
                kept.append(file)
            }
        }
        files = kept
    }

    /// Throws unless the folder exists and its files may be replaced.
    static func checkConvertible(_ folder: String, of stores: Stores) throws {
        guard try FileNames.status(of: "\(folder)/.") != nil else {
            throw StoreError(.invalidInput, "There is no folder \(Text.quoted(folder)). Check the path.")
        }
        try OwnPlaces(of: stores).refuse(folder: folder)
    }
}

extension ProtectReport.Failure {
    /// Throws `error` again unless it is about the file, as a cancellation is not.
    init(_ name: String, _ error: any Error) throws {
        guard let error = StoreError.translate(error) as? StoreError else { throw error }
        self.init(name: name, error: error)
    }
}
#endif
