import Keyberth
import KeyberthPluginKit

/// The content of a preferences file: named values, one to a line. Each keeps its line, so that changing one value
/// neither encodes nor parses the others.
struct Document<Value: Sendable>: Sendable {
    /// What tells one kind of file from another.
    struct Layout: Sendable {
        /// The member that holds the values.
        let section: String
        let decode: @Sendable (JSONText) throws -> Value

        fileprivate var head: [UInt8] { Array("{\"format\":1,\"\(section)\":{\n".utf8) }
    }

    /// A class, so that copying and sorting a document move pointers only.
    private final class Row: Sendable {
        let name: String
        let value: Value
        let line: [UInt8]

        init(name: String, value: Value, line: [UInt8]) {
            self.name = name
            self.value = value
            self.line = line
        }
    }

    static var sizeLimit: Int { 16 << 20 }
    private static var tail: [UInt8] { Array("}}\n".utf8) }

    private var rows: [String: Row] = [:]

    init() {}

    /// Reads a file. A line that `earlier` has too is not parsed again.
    init(parsing bytes: [UInt8], layout: Layout, path: String, reusing earlier: Document?) throws {
        if let rows = try? Self.rows(inLinesOf: bytes, layout: layout, reusing: earlier) {
            self.rows = rows
            return
        }
        // Another program laid the file out in its own way, or it is damaged.
        do {
            let root: [(name: String, value: JSONText)] =
                try JSONText(parsing: bytes, of: "file", wrapping: 3).members ?? []
            let format: Int? = root.first { $0.name == "format" }.flatMap {
                Int(String(decoding: $0.value.bytes, as: UTF8.self))
            }
            if let format, format > 1 { throw StoreError.newerFormat("file \(path)", version: format) }
            guard format == 1, let members = root.first(where: { $0.name == layout.section })?.value.members else {
                throw StoreError(.damaged, "It has no \"format\" or no \"\(layout.section)\".")
            }
            for (name, json) in members {
                try set(layout.decode(json), as: json.bytes, for: PlainText.name(name, of: "name"))
            }
        } catch let error as StoreError where error.code != .newerFormat {
            throw StoreError(
                .damaged, "\(path) is damaged. \(error.message) The next write sets it aside and starts afresh.")
        }
    }

    var names: [String] { rows.keys.sorted() }
    var values: some Sequence<Value> { rows.values.lazy.map(\.value) }

    subscript(name: String) -> Value? { rows[name]?.value }

    mutating func set(_ value: Value, as json: some Sequence<UInt8>, for name: String) throws {
        rows[name] = Row(name: name, value: value, line: try Self.line(name, json))
    }

    mutating func remove(_ name: String) { rows[name] = nil }

    func bytes(in layout: Layout) throws -> [UInt8] {
        var bytes: [UInt8] = layout.head
        let size: Int = rows.values.reduce(bytes.count + Self.tail.count) { $0 + $1.line.count + 2 }
        guard size <= Self.sizeLimit else {
            throw StoreError(.tooLarge, "The preferences file has \(size) bytes, over the limit of 16 MiB.")
        }
        bytes.reserveCapacity(size)
        for (index, row) in rows.values.sorted(by: { $0.name < $1.name }).enumerated() {
            bytes += row.line
            if index < rows.count - 1 { bytes.append(UInt8(ascii: ",")) }
            bytes.append(UInt8(ascii: "\n"))
        }
        bytes += Self.tail
        return bytes
    }

    private static func line(_ name: String, _ json: some Sequence<UInt8>) throws -> [UInt8] {
        try JSONText(encoding: name, of: "name").bytes + [UInt8(ascii: ":")] + json
    }

    /// Returns nil, or throws, unless the file is laid out just as ``bytes(in:)`` writes it.
    private static func rows(inLinesOf bytes: [UInt8], layout: Layout, reusing earlier: Document?) throws
        -> [String: Row]?
    {
        let head: [UInt8] = layout.head
        let end: Int = bytes.count - tail.count
        guard end >= head.count, bytes.starts(with: head), bytes[end...].elementsEqual(tail) else { return nil }
        // The start of a line holds its name, and is much cheaper to hash than all of it.
        var known: [ArraySlice<UInt8>: Row] = [:]
        for row in (earlier?.rows ?? [:]).values { known[row.line.prefix(64)] = row }
        var rows: [String: Row] = [:]
        var start: Int = head.count
        while start < end {
            guard let newline = bytes[start..<end].firstIndex(of: UInt8(ascii: "\n")), newline > start else {
                return nil
            }
            let isLast: Bool = newline == end - 1
            guard isLast || bytes[newline - 1] == UInt8(ascii: ",") else { return nil }
            let line: [UInt8] = Array(bytes[start..<(isLast ? newline : newline - 1)])
            var row: Row? = known[line.prefix(64)]
            if row?.line != line { row = try self.row(parsing: line, layout: layout) }
            guard let row, rows.updateValue(row, forKey: row.name) == nil else { return nil }
            start = newline + 1
        }
        return rows
    }

    private static func row(parsing line: [UInt8], layout: Layout) throws -> Row? {
        let object: [UInt8] = [UInt8(ascii: "{")] + line + [UInt8(ascii: "}")]
        let parsed: JSONText = try JSONText(parsing: object, of: "line", wrapping: 2)
        // A comment or a trailing comma must not be copied into the next file, which has to be strict JSON.
        guard let members = parsed.members, members.count == 1, parsed.bytes == object else { return nil }
        return try Row(
            name: PlainText.name(members[0].name, of: "name"), value: layout.decode(members[0].value), line: line)
    }
}
