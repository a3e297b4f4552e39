import KeyberthSystem

/// How one of Keyberth's files starts, which tells it from another program's file of the same name.
enum FileSignature: Sendable {
    enum Verdict {
        case own
        /// It is well formed, and something else.
        case foreign
        case unrecognized
    }

    case backendRecord, migrationNote, journal, suite, snapshots, vault, protectedFile, backupTag, publicKey
    case pendingChange, collectionNote, key

    private static let headSize: Int = 4096
    private static let database: [UInt8] = Array("SQLite format 3\0".utf8)

    func verdict(on path: String) -> Verdict {
        // What cannot be read cannot be shown to be Keyberth's.
        guard let head = try? OpenFile.reading(path)?.read(upTo: Self.headSize) else { return .unrecognized }
        if isStart(head) { return .own }
        let isWhole: Bool =
            head.starts(with: Self.database) || head.starts(with: "-----BEGIN ".utf8)
            || (try? JSON(parsing: head, of: "file"))?.members != nil
        let isLongDocument: Bool = head.count == Self.headSize && head.first == UInt8(ascii: "{")
        return isWhole || isLongDocument ? .foreign : .unrecognized
    }

    private func isStart(_ head: [UInt8]) -> Bool {
        // A person may have had a file laid out for reading.
        var packed: String { String(decoding: head.filter { $0 > 0x20 }, as: UTF8.self) }
        switch self {
        case .backendRecord:
            guard packed.hasPrefix("{\"backend\":\"") else { return false }
            return (try? JSON(parsing: head, of: "file"))?.members?.allSatisfy { BackendSettings.keys.contains($0.key) }
                ?? true
        case .migrationNote: return packed.hasPrefix("{\"sessions\":{\"backend\":\"")
        case .collectionNote: return packed.hasPrefix("{\"format\":") && packed.contains(",\"provider\":\"")
        case .journal: return packed.contains("\":{\"format\":")
        case .suite: return isDocument(packed, section: "values")
        case .snapshots: return isDocument(packed, section: "snapshots")
        case .vault: return head.starts(with: Self.database) && head.dropFirst(68).starts(with: "KBRT".utf8)
        case .protectedFile: return head.starts(with: [0x89] + "KBFILE\n".utf8)
        case .backupTag: return packed.hasSuffix("#Thisfolderisexcludedfrombackups.")
        case .key:
            return head.count == 65 && head.last == 0x0A && head.dropLast().allSatisfy { Hex.value(of: $0) != nil }
        case .publicKey: return head.count == 57 && head[0] == 1
        case .pendingChange: return head.dropFirst(4).starts(with: "keyberth-pending".utf8)
        }
    }

    private func isDocument(_ packed: String, section: String) -> Bool {
        let start: String = "{\"format\":"
        return packed.hasPrefix(start)
            && packed.dropFirst(start.count).drop(while: \.isNumber).hasPrefix(",\"\(section)\":{")
    }
}
