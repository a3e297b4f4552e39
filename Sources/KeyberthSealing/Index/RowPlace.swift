#if Sodium
import Keyberth

/// What a cursor says: which of a listing's queries it has come to, and the last row of that.
struct RowPlace {
    let epoch: Int64
    var step: Int = 0
    let after: [UInt8]

    var cursor: PageCursor { PageCursor("\(epoch).\(step).\(Hex.encode(after))") }
}

extension RowPlace {
    init(_ cursor: PageCursor) throws {
        let parts: [Substring] = cursor.description.split(separator: ".", omittingEmptySubsequences: false)
        guard parts.count == 3, let epoch = Int64(parts[0]), let step = Int(parts[1]), (0...1).contains(step),
            let after = Hex.decode(parts[2].utf8), after.count <= 16
        else { throw PageCursor.malformed }
        self.init(epoch: epoch, step: step, after: after)
    }
}
#endif
