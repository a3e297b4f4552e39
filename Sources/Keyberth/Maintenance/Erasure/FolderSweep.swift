import KeyberthSystem

/// Sorts what is in some folders into Keyberth's own and the rest, and removes the first.
struct FolderSweep {
    private enum Owner {
        case keyberth
        /// Keyberth's if anything else in the folders is.
        case sameAsCompany
        case other
    }

    private struct Entry {
        let path: String
        let owner: Owner
        /// Nil for anything but a folder that has one of Keyberth's names.
        var children: [Entry]?

        var showsUse: Bool { children?.contains(where: \.showsUse) ?? (owner == .keyberth) }
    }

    private let spared: Set<String>
    private let call: BlockingCall
    private var roots: [Entry] = []

    /// Looks at the folders, and changes nothing. The files in `spared` stay whatever their names.
    /// Throws if one of Keyberth's folders is a link that leads nowhere, since its files would come back.
    init(_ folders: [(path: String, names: [OwnFiles])], sparing spared: [String] = [], for call: BlockingCall)
        throws
    {
        self.spared = Set(spared.compactMap { try? Folder.resolve($0) })
        self.call = call
        for (path, names) in folders {
            try Folder.checkLinks(to: path)
            guard try FileStatus.of(path, followingLinks: true)?.isFolder == true else { continue }
            roots.append(try folder(at: path, names: names, isTree: false))
        }
    }

    /// Whether anything in the folders is certainly Keyberth's.
    var showsUse: Bool { roots.contains(where: \.showsUse) }

    /// Removes Keyberth's files and then its empty folders, and returns the paths that stay.
    /// `isKnownUsed` says that Keyberth has used the folders, even if nothing in them shows it any more.
    /// The folders in `linked`, given as resolved paths, are only emptied.
    @discardableResult
    func remove(isKnownUsed: Bool = false, keeping linked: Set<String> = []) throws -> [String] {
        let isUsed: Bool = isKnownUsed || showsUse
        var left: [String] = []
        for root in roots {
            left += try remove(root, isUsed: isUsed, keeping: linked, isRoot: true)
            try Folder.synchronize(Folder.parent(of: root.path))
        }
        return left
    }

    private func remove(_ entry: Entry, isUsed: Bool, keeping linked: Set<String>, isRoot: Bool = false) throws
        -> [String]
    {
        try call.check(waitingFor: "\(entry.path) to be removed")
        guard let children = entry.children else {
            guard entry.owner == .keyberth || (entry.owner == .sameAsCompany && isUsed) else { return [entry.path] }
            try Folder.remove(entry.path)
            return []
        }
        let left: [String] = try children.flatMap { try remove($0, isUsed: isUsed, keeping: linked) }
        let isLinked: Bool = !linked.isEmpty && (try? Folder.resolve(entry.path)).map(linked.contains) == true
        if left.isEmpty, isUsed || isRoot, !isLinked, try Folder.removeIfEmpty(entry.path) { return [] }
        try Folder.synchronize(entry.path)
        return left.isEmpty ? [entry.path] : left
    }

    private func folder(at path: String, names: [OwnFiles], isTree: Bool) throws -> Entry {
        let children: [Entry] = try Folder.names(in: path).map { name in
            try entry(at: "\(path)/\(name)", rules: names.filter { $0.matches(name) }, tree: isTree ? names : nil)
        }
        return Entry(path: path, owner: .sameAsCompany, children: children)
    }

    /// `tree` has the names that hold in every subfolder, if the app chooses those.
    private func entry(at path: String, rules: [OwnFiles], tree: [OwnFiles]?) throws -> Entry {
        try call.check(waitingFor: "\(path) to be examined")
        let foreign: Entry = Entry(path: path, owner: .other)
        if Self.isLogOfForeignDatabase(path) { return foreign }
        guard let status = try FileStatus.of(path), !isSpared(path) else { return foreign }
        let isDraft: Bool = AtomicFile.isDraft(Folder.lastComponent(of: path))
        if status.isRegular {
            let owners: [Owner] = isDraft ? [.keyberth] : rules.map { Self.owner(of: path, by: $0) }
            return Entry(path: path, owner: [.keyberth, .sameAsCompany].first(where: owners.contains) ?? .other)
        }
        // Keyberth writes through a link that stands for one of its folders. It never makes the link, which stays.
        if tree == nil, rules.contains(where: \.isFolder) { try Folder.checkLinks(to: path) }
        guard (try? FileStatus.of(path, followingLinks: tree == nil))?.isFolder == true else { return foreign }
        var known: [(pattern: String, names: [OwnFiles])] = []
        for rule in rules {
            if case .folder(let pattern, let names) = rule { known.append((pattern, names)) }
            if case .tree(_, let names) = rule { return try folder(at: path, names: names, isTree: true) }
        }
        if !known.isEmpty {
            // An empty folder whose name only starts like one of Keyberth's has nothing to show that it is.
            if known.allSatisfy({ $0.pattern.hasSuffix("*") }), try Folder.names(in: path).isEmpty { return foreign }
            return try folder(at: path, names: known.flatMap(\.names), isTree: false)
        }
        guard let names = isDraft ? [] : tree else { return foreign }
        return try folder(at: path, names: names, isTree: true)
    }

    private func isSpared(_ path: String) -> Bool {
        !spared.isEmpty && (try? Folder.resolve(path)).map(spared.contains) == true
    }

    private static func isLogOfForeignDatabase(_ path: String) -> Bool {
        (path.hasSuffix("-wal") || path.hasSuffix("-shm"))
            && FileSignature.vault.verdict(on: String(path.dropLast(4))) == .foreign
    }

    private static func owner(of path: String, by rule: OwnFiles) -> Owner {
        guard case .file(_, let sign) = rule else { return .other }
        switch sign {
        case .name: return .keyberth
        case .company: return .sameAsCompany
        case .content(let signature): return signature.verdict(on: path) == .own ? .keyberth : .other
        case .contentOrDamage(let signature):
            switch signature.verdict(on: path) {
            case .own: return .keyberth
            case .unrecognized: return .sameAsCompany
            case .foreign: return .other
            }
        }
    }
}
