import Keyberth
import KeyberthSealing

typealias Bytes = [UInt8]

extension Bytes {
    static var randomName: Bytes { Bytes("\(UInt64.random(in: 0 ... .max))") }
    var text: String { String(decoding: self, as: UTF8.self) }
    init(_ text: String) { self.init(text.utf8) }
    init(version: Int64) { self = Swift.withUnsafeBytes(of: version.bigEndian) { Bytes($0) } }
}

extension StoredHeader { var fields: [Bytes] { [Bytes("\(epoch)"), bytes] } }

extension SealedRow {
    /// The row as the script takes and gives it: its id, all but the value packed together, and the value.
    var fields: [Bytes] { [id, service + account + [UInt8(kind)] + Bytes(version: version) + details, value] }
}

extension [Bytes] {
    /// The rows that follow the epoch in a reply.
    func rows() throws -> [SealedRow] {
        try stride(from: 1, to: count, by: 3).map { at in
            guard case let row = self[at + 1], row.count >= 41 else { throw StoreError.mangled }
            return SealedRow(
                id: self[at], service: Bytes(row[..<16]), account: Bytes(row[16..<32]), kind: Int(row[32]),
                version: row[33..<41].reduce(0) { $0 << 8 | Int64($1) }, details: Bytes(row[41...]), value: self[at + 2]
            )
        }
    }
}
