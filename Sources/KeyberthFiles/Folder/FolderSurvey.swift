#if Sodium
import Keyberth
import KeyberthSystem

/// What a folder holds, at any depth, by paths relative to it. Making one blocks.
struct FolderSurvey: Sendable {
    private(set) var files: [(name: String, size: Int)] = []
    private(set) var drafts: [String] = []
    /// What has been skipped or has failed already.
    private(set) var report: ProtectReport = ProtectReport()

    init(_ folder: String, for call: BlockingCall) throws {
        var waiting: [String] = try Folder.names(in: folder).reversed()
        while let name = waiting.popLast() {
            try call.check(waitingFor: "the list of files in \(Text.quoted(folder))")
            do {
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
            throw StoreError(.invalidInput, "Its name is not UTF-8. Rename it.")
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
