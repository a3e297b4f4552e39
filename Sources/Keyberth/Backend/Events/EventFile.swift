import KeyberthSystem

/// The events of a ``FileJournal``: a line for each, with its position, its mark and its record. Its functions block.
final class EventFile: Sendable {
    /// At this size the older half is dropped.
    private static let largest: Int = 1 << 20
    private static let longestLine: Int = 2048

    private let path: String
    private let locks: LockFile
    private let cache: FileCache<[LoggedEvent]> = FileCache(capacity: 1)

    init(in folder: String, locks: LockFile) {
        path = "\(folder)/events.log"
        self.locks = locks
    }

    func all() throws -> [LoggedEvent] {
        if case .fresh(let events) = try cache.lookUp(path) { return events }
        return try cache.load(path) { Self.events(in: try $0.read(upTo: 2 * Self.largest)) } ?? []
    }

    func append(_ event: SessionEvent, for call: BlockingCall) throws {
        let held: LockFile.Held = try locks.lock("events", for: call)
        defer { held.release() }
        let file: OpenFile = try OpenFile.updating(path)
        let size: Int = try file.status().size
        let tail: [UInt8] = try file.read(upTo: Self.longestLine, at: max(0, size - Self.longestLine))
        let last: LoggedEvent? = tail.last == 0x0A ? tail.split(separator: 0x0A).last.flatMap(Self.event) : nil
        guard let last, size < Self.largest else {
            // The file is new or full, or a kill or damage has spoiled its end.
            var kept: [LoggedEvent] = try all()
            if size >= Self.largest { kept.removeFirst(kept.count / 2) }
            if size > 0, last == nil { kept.append(Self.event(.gap, after: kept.last)) }
            return try write(kept + [Self.event(event, after: kept.last)])
        }
        try Self.line(of: Self.event(event, after: last)).withUnsafeBytes { try file.write(buffer: $0, at: size) }
        try file.synchronize()
    }

    func forget(through position: Int64, for call: BlockingCall) throws {
        let held: LockFile.Held = try locks.lock("events", for: call)
        defer { held.release() }
        let events: [LoggedEvent] = try all()
        guard let last = events.last else { return }
        let kept: [LoggedEvent] = events.filter { $0.position > position }
        try write(kept.isEmpty ? [LoggedEvent(position: last.position, mark: last.mark, record: nil)] : kept)
    }

    private func write(_ events: [LoggedEvent]) throws {
        try AtomicFile.write(events.flatMap(Self.line), to: path, underLock: true)
    }

    private static func event(_ event: SessionEvent, after last: LoggedEvent?) -> LoggedEvent {
        LoggedEvent(position: (last?.position ?? 0) + 1, mark: .random(in: 1 ... .max), record: EventRecord(event))
    }

    static func line(of event: LoggedEvent) -> [UInt8] {
        Array("\(event.position) \(String(event.mark, radix: 16)) ".utf8) + (event.record?.encoded ?? []) + [0x0A]
    }

    /// A line without its end is still being written, or never was.
    static func events(in bytes: [UInt8]) -> [LoggedEvent] {
        bytes.split(separator: 0x0A, omittingEmptySubsequences: false).dropLast().compactMap(event)
    }

    private static func event(in line: ArraySlice<UInt8>) -> LoggedEvent? {
        let parts: [ArraySlice<UInt8>] = line.split(separator: 0x20, maxSplits: 2, omittingEmptySubsequences: false)
        guard parts.count == 3, let position = Int64(String(decoding: parts[0], as: UTF8.self)),
            (1..<1 << 62).contains(position), let mark = UInt64(String(decoding: parts[1], as: UTF8.self), radix: 16)
        else { return nil }
        return LoggedEvent(position: position, mark: mark, record: EventRecord(decoding: Array(parts[2])))
    }
}
