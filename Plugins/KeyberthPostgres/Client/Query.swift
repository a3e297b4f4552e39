#if Postgres
/// One statement and its parameters. The text is a literal, so no value can become SQL.
struct Query: Sendable {
    static let begin: Query = Query("BEGIN ISOLATION LEVEL READ COMMITTED")
    static let commit: Query = Query("COMMIT")

    let sql: StaticString
    /// In PostgreSQL's binary form.
    let parameters: [[UInt8]]

    init(_ sql: StaticString, _ parameters: any QueryParameter...) {
        self.sql = sql
        self.parameters = parameters.map(\.binaryForm)
    }

    var isBegin: Bool { sql.utf8Start == Self.begin.sql.utf8Start }

    /// Queues the statement on a connection, by its text unless it has a name. Says whether libpq took it.
    func send(on handle: OpaquePointer, preparedAs name: String?, with pq: LibPQ) -> Bool {
        let lengths: [Int32] = parameters.map { Int32($0.count) }
        // The spare byte gives an empty value an address. Without one it would be NULL.
        var joined: [UInt8] = [0]
        joined.reserveCapacity(lengths.reduce(1) { $0 + Int($1) })
        for parameter in parameters { joined += parameter }
        return joined.withUnsafeBytes { joined in
            var next: UnsafePointer<CChar>? = joined.baseAddress?.assumingMemoryBound(to: CChar.self).successor()
            let values: [UnsafePointer<CChar>?] = lengths.map { length in
                defer { next = next?.advanced(by: Int(length)) }
                return next
            }
            let (count, binary): (Int32, [Int32]) = (Int32(values.count), [Int32](repeating: 1, count: values.count))
            if let name { return pq.sendQueryPrepared(handle, name, count, values, lengths, binary, 1) == 1 }
            return pq.sendQueryParams(handle, sql.description, count, nil, values, lengths, binary, 1) == 1
        }
    }
}

protocol QueryParameter {
    var binaryForm: [UInt8] { get }
}

/// A `bytea`.
extension [UInt8]: QueryParameter {
    var binaryForm: [UInt8] { self }
}

/// A `bytea[]`.
struct ByteArrays: QueryParameter {
    private static let elementType: Int = 17

    let binaryForm: [UInt8]

    init(_ elements: [[UInt8]]) {
        var bytes: [UInt8] = []
        func append(_ number: Int) { withUnsafeBytes(of: Int32(number).bigEndian) { bytes += $0 } }
        // One dimension with no NULL in it, counted from one.
        for number in [1, 0, Self.elementType, elements.count, 1] { append(number) }
        for element in elements {
            append(element.count)
            bytes += element
        }
        binaryForm = bytes
    }
}

/// A `text`.
extension String: QueryParameter {
    var binaryForm: [UInt8] { Array(utf8) }
}

/// A `bigint`.
extension Int64: QueryParameter {
    var binaryForm: [UInt8] { withUnsafeBytes(of: bigEndian) { Array($0) } }
}
#endif
