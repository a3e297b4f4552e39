extension JournalEntry {
    /// Reads what ``encoded`` gave. Damage gives ``damaged``; only an entry from a later release throws.
    public init(encoded bytes: [UInt8]) throws {
        // Nearly every entry is just a current generation, and parsing that would cost as much as the query for it.
        let (start, end): (String.UTF8View, String.UTF8View) = (#"{"format":1,"current":""#.utf8, #""}"#.utf8)
        if bytes.count == start.count + 32 + end.count, bytes.starts(with: start),
            bytes.suffix(end.count).elementsEqual(end),
            let generation = Generation(digits: bytes[start.count..<start.count + 32])
        {
            self.init(current: generation)
            return
        }
        guard let json = try? JSON(parsing: bytes, of: "journal entry") else {
            self = .damaged
            return
        }
        try self.init(json: json)
    }

    /// The entry as bytes to store.
    public var encoded: [UInt8] { json.bytes }

    init(json: JSON) throws {
        let format: Int = json["format"]?.integer ?? 0
        if format > 1 { throw StoreError.newerFormat("session journal", version: format) }
        self.init(
            current: json["current"]?.string.flatMap(Generation.init),
            refresh: json["refresh"].map { $0.integer.map(Refresh.running) ?? .interrupted },
            signedOutAt: json["signedOutAt"]?.integer,
            ended: json["leftovers"]?.elements?.compactMap(EndedGeneration.init) ?? [],
            hasUntrackedRecords: json["strays"] != nil, isExported: json["exported"] != nil,
            fence: json["fence"].flatMap(MigrationFence.State.init))
        // Whatever does not read back exactly is damage: a lenient reading could pass for a sign-out.
        if self.json != json { self = .damaged }
    }

    var json: JSON {
        let attempt: JSON? = refresh.map {
            if case .running(let number) = $0 { JSON(number) } else { .string("interrupted") }
        }
        return JSON([
            "format": JSON(isDamaged ? 0 : 1),
            "current": current.map { .string($0.description) },
            "refresh": attempt,
            "signedOutAt": signedOutAt.map { JSON($0) },
            "leftovers": ended.isEmpty ? nil : .array(ended.map(\.json)),
            "strays": hasUntrackedRecords ? .bool(true) : nil,
            "exported": isExported ? .bool(true) : nil,
            "fence": fence?.json,
        ])
    }
}

extension JournalEntry.EndedGeneration {
    fileprivate init?(json: JSON) {
        guard let generation = json["generation"]?.string.flatMap(Generation.init), let since = json["since"]?.integer,
            since >= 0, let names = json["work"]?.elements
        else { return nil }
        let work: [PendingWork.Kind] = [.snapshots, .revocation, .deletion].filter {
            names.contains(.string($0.description))
        }
        self.init(generation: generation, since: since, work: Set(work), isSigningIn: json["signingIn"] != nil)
    }

    fileprivate var json: JSON {
        JSON([
            "generation": .string(generation.description),
            "since": JSON(since),
            "work": .array(work.map(\.description).sorted().map(JSON.string)),
            "signingIn": isSigningIn ? .bool(true) : nil,
        ])
    }
}
