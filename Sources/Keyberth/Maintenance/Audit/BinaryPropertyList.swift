/// Reads and rewrites a `bplist00` file. Values are copied as they are stored, so that none changes its type, as a
/// whole real number would through `Codable`.
struct BinaryPropertyList {
    private static let magic: [UInt8] = Array("bplist00".utf8)
    private static let dictionary: UInt8 = 0xD

    private let bytes: [UInt8]
    private let damage: StoreError
    private let offsetSize: Int
    private let referenceSize: Int
    private let objectCount: Int
    private let top: Int
    /// Where the objects end and the table of their offsets starts.
    private let table: Int

    init(_ bytes: [UInt8], of subject: String) throws {
        self.bytes = bytes
        damage = StoreError(
            .invalidInput,
            "The \(subject) is not a valid binary property list: it is damaged, cut short, or nested "
                + "past any real use. Check it with the program that wrote it.")
        guard bytes.count >= 40, bytes.starts(with: Self.magic) else { throw damage }
        let trailer: Int = bytes.count - 32
        offsetSize = Int(bytes[trailer + 6])
        referenceSize = Int(bytes[trailer + 7])
        objectCount = Self.number(bytes[trailer + 8..<trailer + 16])
        top = Self.number(bytes[trailer + 16..<trailer + 24])
        table = Self.number(bytes[(trailer + 24)...])
        guard (1...8).contains(offsetSize), (1...8).contains(referenceSize), (8...trailer).contains(table),
            objectCount <= (trailer - table) / offsetSize
        else { throw damage }
    }

    func root(budget: inout AuditBudget) throws -> AuditNode { try node(top, depth: 1, budget: &budget) }

    /// The file with only those objects that `root` still reaches once its credentials are gone.
    func rewritten(_ root: AuditNode) -> [UInt8] {
        var output: [UInt8] = Self.magic
        var offsets: [Int] = []
        var copies: [Range<Int>: Int] = [:]
        func add(_ object: some Sequence<UInt8>) -> Int {
            offsets.append(output.count)
            output += object
            return offsets.count - 1
        }
        func copy(_ span: Range<Int>) -> Int {
            let index: Int = copies[span] ?? add(bytes[span])
            copies[span] = index
            return index
        }
        func write(_ node: AuditNode) -> Int {
            let kind: UInt8 = bytes[node.span.lowerBound] >> 4
            guard kind >= 0xA else { return copy(node.span) }
            let kept: [AuditNode] = node.children.filter { !$0.isCredential }
            let references: [Int] = kept.compactMap(\.companion).map(copy) + kept.map(write)
            let head: [UInt8] =
                kept.count < 15 ? [kind << 4 | UInt8(kept.count)] : [kind << 4 | 15, 0x12] + Self.bytes(kept.count, 4)
            return add(head + references.flatMap { Self.bytes($0, 4) })
        }
        let top: Int = write(root)
        let trailer: [UInt8] =
            [0, 0, 0, 0, 0, 0, 4, 4] + [offsets.count, top, output.count].flatMap { Self.bytes($0, 8) }
        return output + offsets.flatMap { Self.bytes($0, 4) } + trailer
    }

    private func node(_ index: Int, depth: Int, budget: inout AuditBudget) throws -> AuditNode {
        guard index < objectCount, depth <= Limits.jsonDepth + 1 else { throw damage }
        let start: Int = Self.number(bytes[(table + index * offsetSize)...].prefix(offsetSize))
        guard start >= 8, start < table else { throw damage }
        let kind: UInt8 = bytes[start] >> 4
        let body: ArraySlice<UInt8> = try body(ofObjectAt: start)
        try budget.spend(bytes: body.count)
        var node: AuditNode = AuditNode(.other)
        node.span = start..<body.endIndex
        switch kind {
        case 0x4: node.value = .data(Array(body))
        case 0x5: node.value = .text(String(decoding: body, as: UTF8.self))
        case 0x6:
            let units: [UInt16] = stride(from: body.startIndex, to: body.endIndex, by: 2).map {
                UInt16(body[$0]) << 8 | UInt16(body[$0 + 1])
            }
            node.value = .text(String(decoding: units, as: UTF16.self))
        case 0xA...:
            try budget.spend(values: body.count / referenceSize / (kind == Self.dictionary ? 2 : 1))
            let references: [Int] = Self.numbers(in: body, size: referenceSize)
            let keyCount: Int = kind == Self.dictionary ? references.count / 2 : 0
            node.value = kind == Self.dictionary ? .dictionary : .list
            node.children.reserveCapacity(references.count - keyCount)
            for (position, reference) in references.dropFirst(keyCount).enumerated() {
                var child: AuditNode = try self.node(reference, depth: depth + 1, budget: &budget)
                if kind == Self.dictionary {
                    let key: AuditNode = try self.node(references[position], depth: depth + 1, budget: &budget)
                    guard case .text(let name) = key.value else { throw damage }
                    child.key = name
                    child.companion = key.span
                }
                node.children.append(child)
            }
        default: break
        }
        return node
    }

    /// What follows an object's marker and length.
    private func body(ofObjectAt start: Int) throws -> ArraySlice<UInt8> {
        var count: Int = Int(bytes[start] & 15)
        let unit: Int
        switch bytes[start] >> 4 {
        case 0x0: return try take(0, at: start + 1)
        case 0x1, 0x2, 0x3: return try take(1 << count, at: start + 1)
        case 0x8: return try take(count + 1, at: start + 1)
        case 0x4, 0x5: unit = 1
        case 0x6: unit = 2
        case 0xA, 0xB, 0xC: unit = referenceSize
        case Self.dictionary: unit = 2 * referenceSize
        default: throw damage
        }
        var first: Int = start + 1
        if count == 15 {
            guard (0x10...0x13).contains(bytes[first]) else { throw damage }
            let digits: ArraySlice<UInt8> = try take(1 << Int(bytes[first] & 15), at: first + 1)
            count = min(Self.number(digits), bytes.count)
            first = digits.endIndex
        }
        return try take(count * unit, at: first)
    }

    private func take(_ size: Int, at start: Int) throws -> ArraySlice<UInt8> {
        guard size <= table - start else { throw damage }
        return bytes[start..<start + size]
    }

    private static func number(_ digits: ArraySlice<UInt8>) -> Int {
        Int(clamping: digits.reduce(UInt64(0)) { $0 << 8 | UInt64($1) })
    }

    private static func numbers(in body: ArraySlice<UInt8>, size: Int) -> [Int] {
        stride(from: body.startIndex, to: body.endIndex, by: size).map { number(body[$0..<$0 + size]) }
    }

    private static func bytes(_ number: Int, _ size: Int) -> [UInt8] {
        withUnsafeBytes(of: UInt64(number).bigEndian) { Array($0.suffix(size)) }
    }
}
