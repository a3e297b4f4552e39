#if Sodium
import Keyberth
import KeyberthSystem

/// The files and folders that Keyberth needs to read. Encrypting them would lock the keys of the files inside themselves.
/// Its functions block.
struct OwnPlaces {
    private let dataFolder: String
    private let folders: [String]
    private let files: [String]

    init(of stores: Stores) {
        let context: BackendContext = stores.context
        let base: BaseFolders = BaseFolders(context.environment)
        let groupRoots: [String] = [try? base.data(), try? base.state()].compactMap {
            $0.map { "\($0)/keyberth-groups" }
        }
        let ofStores: [String] =
            [context.dataFolder, context.keyFolder]
            + groupRoots.flatMap { root in stores.configuration.accessGroups.map { "\(root)/\($0)" } }
        let others: [String?] = [
            stores.opened.snapshotFolder, context.environment["CREDENTIALS_DIRECTORY"],
            try? "\(base.configuration())/\(context.group)",
        ]
        let names: [String] = [
            "vault.key", "device.key", "vault.sqlite", "vault.sqlite-wal", "vault.sqlite-shm", "backend.json",
        ]
        dataFolder = context.dataFolder
        folders =
            ofStores + groupRoots + stores.configuration.keyringFolders
            + others.compactMap { $0 }.filter { !$0.isEmpty }
        // Each may be a link out of its folder.
        files =
            ofStores.flatMap { folder in names.map { "\(folder)/\($0)" } } + stores.configuration.neededFiles
    }

    /// Throws unless everything in a folder may be replaced.
    func refuse(folder given: String) throws {
        func holds(_ outer: String, _ inner: String) -> Bool {
            outer == "/" || "\(inner)/".utf8.starts(with: "\(outer)/".utf8)
        }

        let folder: String = try Folder.resolve(given)
        let isForFiles: Bool = (try? Folder.resolve(dataFolder)).map { holds("\($0)/files", folder) } == true
        let places: [String] = ((isForFiles ? [] : folders) + files).map(Self.resolved)
        guard let clash = places.first(where: { holds(folder, $0) || holds($0, folder) }) else { return }
        throw StoreError(
            .invalidInput,
            "\(Text.quoted(folder)) overlaps \(Text.quoted(clash)), which Keyberth needs to read. "
                + "Choose a folder that holds only the files to protect.")
    }

    /// Throws unless a file may be replaced or removed. An app's own files may lie beside Keyberth's.
    func refuse(file path: String) throws {
        guard files.map(Self.resolved).contains(Self.resolved(path)) else { return }
        throw StoreError(
            .invalidInput, "Keyberth needs to read \(Text.quoted(path)), so it stays. Choose another name or folder.")
    }

    private static func resolved(_ path: String) -> String { (try? Folder.resolveAsFarAsItExists(path)) ?? path }
}
#endif
