#if Sodium
public import FoundationEssentials
public import Keyberth
import KeyberthSystem

/// A folder of encrypted files of any size, each under a protection class: the counterpart of iOS file protection.
///
/// A file's name has 1 to 255 bytes, and slashes in it make subfolders. No name leads out of the folder, except
/// through a subfolder that is a link. Names and sizes are not hidden. The keys are in the session store, so an export
/// or a migration carries them.
public struct ProtectedFiles: Sendable {
    let names: FileNames
    let keys: FileKeys
    let stores: Stores

    /// Uses `folder`, or else `files` in the app's data folder. It is made by the first write.
    public init(_ stores: Stores, folder: String? = nil) {
        let path: String = folder ?? "\(stores.context.dataFolder)/files"
        names = FileNames(folder: path, context: stores.context)
        keys = FileKeys(stores)
        self.stores = stores
    }

    /// Where the files are.
    public var folder: String { names.folder }

    var timeout: Duration { stores.configuration.timeout }
    /// For one step that goes through the whole folder.
    var surveyTimeout: Duration { max(timeout, .seconds(600)) }

    /// Starts a file, which replaces any of that name when it is closed. Another writer of the name waits until then.
    public func create(_ name: String, protection: Protection = .afterFirstUnlock) async throws -> ProtectedFileWriter {
        let path: String = try names.path(of: name)
        guard try FileNames.status(of: path)?.isFolder != true else {
            throw StoreError(.invalidInput, "\(Text.quoted(name)) is a folder of other files. Choose another name.")
        }
        try await refuseOwnFile(path)
        return try await ProtectedFileWriter(
            path, protection: protection, keys: keys, lock: try await names.lock(path), timeout: timeout)
    }

    /// Adds or replaces a file in one step.
    public func write(_ content: Data, to name: String, protection: Protection = .afterFirstUnlock) async throws {
        let writer: ProtectedFileWriter = try await create(name, protection: protection)
        try await writer.write(content)
        try await writer.close()
    }

    /// Opens a file to read it piece by piece. Throws `keyUnavailable` if its key is gone.
    public func open(_ name: String) async throws -> ReadOutcome<ProtectedFileReader> {
        do {
            guard let (file, header) = try await header(at: try names.path(of: name)) else {
                try await checkNotLost()
                return .missing
            }
            return .value(try await ProtectedFileReader(file, header: header, keys: keys, timeout: timeout))
        } catch {
            return try ReadOutcome(catching: error)
        }
    }

    /// Reads a whole file into memory. It gives nothing of one that was changed or cut short.
    public func read(_ name: String) async throws -> ReadOutcome<Data> {
        do {
            guard let reader = try await open(name).get() else { return .missing }
            var content: Data = Data()
            while let piece = try await reader.read() { content.append(piece) }
            return .value(content)
        } catch {
            return try ReadOutcome(catching: error)
        }
    }

    /// The class that a file's header names, or nil if there is no file. It works while the store is locked.
    public func protection(of name: String) async throws -> Protection? {
        try await header(at: try names.path(of: name))?.header.protection
    }

    /// Removes a file. Succeeds when there is none, and while the store is locked.
    public func remove(_ name: String) async throws {
        let path: String = try names.path(of: name)
        guard try FileNames.status(of: "\(Folder.parent(of: path))/.") != nil else { return }
        try await refuseOwnFile(path)
        let lock: LockFile.Held = try await names.lock(path)
        try await StoreError.writing {
            try await performFileWork(on: Text.quoted(path), within: timeout) { _ in
                defer { lock.release() }
                if try FileStatus.of(path)?.isFolder == false { try Folder.remove(path) }
                try Folder.remove(AtomicFile.draft(of: path))
                try Folder.synchronize(Folder.parent(of: path))
            }
        }
    }

    /// Makes class B's key while the store is unlocked. Only the keyring needs this, before a first locked write.
    public func prepareForLockedWrites() async throws { _ = try await keys.newKey(for: .writableWhenLocked) }

    /// Makes new keys for the files that are written from now on, in every folder. Older files keep theirs.
    ///
    /// Call it after the rekey that follows a leak, while the store is unlocked. Earlier exports and backups of the
    /// store do not open the new files.
    public func replaceKeys() async throws {
        try await Locking(stores.opened).requireUnlocked()
        // Class B comes last, because it alone needs a folder to write to.
        for protection in [Protection.whenUnlocked, .afterFirstUnlock, .always, .writableWhenLocked] {
            try await keys.replace(protection)
        }
    }

    /// Puts a `CACHEDIR.TAG` in the folder, which backup programs can be told to honour, or takes it away.
    public func setExcludedFromBackups(_ isExcluded: Bool) async throws {
        try names.checkFolder()
        try await performFileWork(on: folder, within: timeout) { _ in try BackupTag.set(isExcluded, in: folder) }
    }

    /// A file that went with the whole data folder is not one that was never written. The store knows which it is.
    func checkNotLost() async throws {
        // This throws if a file is in the folder's place.
        _ = try StoreError.translating { try FileStatus.of("\(folder)/.") }
        guard folder.hasPrefix("\(stores.context.dataFolder)/"), try FileNames.status(of: folder) == nil else { return }
        do {
            _ = try await stores.storage.journal.entry(for: .store)
        } catch let error as StoreError where error.code != .damaged {
            // Whatever else keeps the store from answering says nothing about the folder.
        }
    }

    private func refuseOwnFile(_ path: String) async throws {
        try await performFileWork(on: Text.quoted(path), within: timeout) { _ in
            try OwnPlaces(of: stores).refuse(file: path)
        }
    }

    func header(at path: String) async throws -> (file: OpenFile, header: FileHeader)? {
        try await performFileWork(on: Text.quoted(path), within: timeout) { _ in
            guard try FileNames.status(of: path)?.isFolder == false, let file = try OpenFile.reading(path) else {
                return nil
            }
            return (file, try FileHeader(parsing: try file.read(upTo: FileHeader.size), path: path))
        }
    }
}
#endif
