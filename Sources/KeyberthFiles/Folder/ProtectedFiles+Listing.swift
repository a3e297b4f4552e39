#if Sodium
public import Keyberth
import KeyberthSealing
import KeyberthSystem

/// One file in a folder of protected files, as its header describes it.
public struct FileListing: Hashable, Sendable {
    /// Its path within the folder. That is the name that opens it, unless ``isNameHashed``.
    public let name: String
    /// Its class. Nil for a plain file, and if there is an ``error``.
    public fileprivate(set) var protection: Protection?
    /// The bytes of its content. Nil if there is an ``error``.
    public fileprivate(set) var size: Int?
    /// Why its header could not be read, or the folder of this name could not be listed.
    public fileprivate(set) var error: StoreError?

    /// Whether it was written under a name that is no path, such as `../x`. Only a hash of such a name is kept.
    public var isNameHashed: Bool { name.hasPrefix("\(FileNames.hashedFolder)/") }
}

extension ProtectedFiles {
    /// The regular files in the folder and its subfolders, ordered by name. It works while the store is locked.
    ///
    /// Only headers are read, so a file that is listed may still turn out to be damaged.
    public func list() async throws -> [FileListing] {
        try names.checkFolder()
        let survey: FolderSurvey = try await performFileWork(on: folder, within: surveyTimeout) {
            try FolderSurvey(folder, for: $0)
        }
        if survey.files.isEmpty { try await checkNotLost() }
        let unreadable: [FileListing] = survey.report.failures.map { FileListing(name: $0.name, error: $0.error) }
        return (try await listings(of: survey) + unreadable).sorted { $0.name < $1.name }
    }

    func listings(of survey: FolderSurvey) async throws -> [FileListing] {
        try await performFileWork(on: folder, within: surveyTimeout) { call in
            try survey.files.compactMap { name, _ in
                try call.check(waitingFor: "the headers of the files in \(Text.quoted(folder))")
                do {
                    return try listing(of: name)
                } catch {
                    return FileListing(name: name, error: try ProtectReport.Failure(name, error).error)
                }
            }
        }
    }

    /// Nil if it has gone since the survey.
    private func listing(of name: String) throws -> FileListing? {
        guard let file = try OpenFile.reading("\(folder)/\(name)") else { return nil }
        let (start, size): ([UInt8], Int) = (try file.read(upTo: FileHeader.size), try file.status().size)
        guard start.starts(with: FileHeader.magic) else { return FileListing(name: name, size: size) }
        let header: FileHeader = try FileHeader(parsing: start, path: file.path)
        let (chunks, last): (Int, Int) = (size - FileHeader.size)
            .quotientAndRemainder(dividingBy: FileHeader.chunkSize + SecretStream.overhead)
        guard last >= SecretStream.overhead else { throw StoreError.damagedFile(file.path) }
        return FileListing(
            name: name, protection: header.protection,
            size: chunks * FileHeader.chunkSize + last - SecretStream.overhead)
    }
}
#endif
