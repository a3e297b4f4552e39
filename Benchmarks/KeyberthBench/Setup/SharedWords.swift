import Glibc
import KeyberthSystem
import Synchronization

/// Atomic 64-bit words in a file that every process maps, so that a change by one is seen by all with no system call.
///
/// It is for scratch files only. Using a mapped file that was truncated, or whose disk is full, raises SIGBUS.
final class SharedWords: @unchecked Sendable {
    private let words: UnsafeMutablePointer<Atomic<UInt64>>
    private let count: Int
    private let file: OpenFile

    /// Maps the file, which is made of zeros if it is missing.
    init(_ path: String, count: Int) throws {
        let size: Int = count * MemoryLayout<UInt64>.size
        file = try OpenFile.updating(path)
        // Writing to a hole in a mapped file on a full disk raises SIGBUS, so the space is reserved first.
        if try file.status().size < size {
            let code: Int32 = posix_fallocate(file.descriptor, 0, size)
            guard code == 0 else { throw SystemError(errno: code, "make \(path)") }
        }
        guard let start = mmap(nil, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, 0), start != MAP_FAILED
        else { throw SystemError(errno: errno, "map \(path)") }
        words = start.bindMemory(to: Atomic<UInt64>.self, capacity: count)
        self.count = count
    }

    deinit { munmap(words, count * MemoryLayout<UInt64>.size) }

    subscript(index: Int) -> UInt64 { word(index).pointee.load(ordering: .sequentiallyConsistent) }

    func increment(_ index: Int) {
        word(index).pointee.wrappingAdd(1, ordering: .sequentiallyConsistent)
    }

    private func word(_ index: Int) -> UnsafeMutablePointer<Atomic<UInt64>> {
        precondition((0..<count).contains(index))
        return words + index
    }
}
