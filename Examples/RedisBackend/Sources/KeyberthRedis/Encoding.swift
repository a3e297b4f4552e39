import Keyberth
import KeyberthSealing

typealias Bytes = [UInt8]

extension Bytes {
    static var randomName: Bytes { Bytes("\(UInt64.random(in: 0 ... .max))") }
    var text: String { String(decoding: self, as: UTF8.self) }
    init(_ text: String) { self.init(text.utf8) }
    init(number: Int64) { self = Swift.withUnsafeBytes(of: number.bigEndian) { Bytes($0) } }
}

extension StoredHeader { var fields: [Bytes] { [Bytes("\(epoch)"), bytes] } }

extension SealedRow {
    /// The row as the script takes and gives it: its id, all but the value packed together, and the value.
    var fields: [Bytes] {
        [id, service + account + Bytes(number: Int64(kind)) + Bytes(number: version) + details, value]
    }
}

extension [Bytes] {
    /// The rows that follow the epoch in a reply.
    func rows() throws -> [SealedRow] {
        try stride(from: 1, to: count, by: 3).map { at in
            guard case let row = self[at + 1], row.count >= 48 else { throw StoreError.mangled }
            let numbers: [Int64] = [row[32..<40], row[40..<48]].map { $0.reduce(0) { $0 << 8 | Int64($1) } }
            return SealedRow(
                id: self[at], service: Bytes(row[..<16]), account: Bytes(row[16..<32]), kind: Int(numbers[0]),
                version: numbers[1], details: Bytes(row[48...]), value: self[at + 2])
        }
    }
}
