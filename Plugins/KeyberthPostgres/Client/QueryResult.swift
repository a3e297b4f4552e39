#if Postgres
import CPostgres

/// The answer to one statement, in binary form.
final class QueryResult {
    private let handle: OpaquePointer
    private let pq: LibPQ

    init(owning handle: OpaquePointer, of pq: LibPQ) {
        self.handle = handle
        self.pq = pq
    }

    deinit { pq.clear(handle) }

    var count: Int { Int(pq.ntuples(handle)) }
    /// The rows that an INSERT, UPDATE or DELETE changed.
    var changed: Int { Int(String(libpq: pq.cmdTuples(handle))) ?? 0 }
    var endsPipeline: Bool { pq.resultStatus(handle) == PGRES_PIPELINE_SYNC }

    /// The SQLSTATE, which is empty if libpq itself failed, and the message without its details.
    var failure: (state: String, message: String)? {
        guard pq.resultStatus(handle) == PGRES_FATAL_ERROR else { return nil }
        return (field("C") ?? "", field("M") ?? String(libpq: pq.resultErrorMessage(handle)))
    }

    func isNull(_ row: Int, _ column: Int32) -> Bool { pq.getisnull(handle, Int32(row), column) == 1 }

    func bytes(_ row: Int, _ column: Int32) -> [UInt8] { Array(cell(row, column)) }

    func text(_ row: Int, _ column: Int32) -> String { String(decoding: cell(row, column), as: UTF8.self) }

    /// An integer of any width, or a Boolean. NULL gives zero.
    func integer(_ row: Int, _ column: Int32) -> Int64 { cell(row, column).reduce(0) { $0 << 8 | Int64($1) } }

    private func cell(_ row: Int, _ column: Int32) -> UnsafeRawBufferPointer {
        UnsafeRawBufferPointer(
            start: pq.getvalue(handle, Int32(row), column), count: Int(pq.getlength(handle, Int32(row), column)))
    }

    private func field(_ code: Unicode.Scalar) -> String? {
        pq.resultErrorField(handle, Int32(code.value)).map { String(cString: $0) }
    }
}
#endif
