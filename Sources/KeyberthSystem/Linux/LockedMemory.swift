import Glibc
import Synchronization

/// Small blocks for keys, in pages that are never swapped out or written to a core dump.
///
/// libsodium's allocator maps three pages for each block, which takes longer than four reads.
package enum LockedMemory {
    private struct Pool {
        var free: [UInt] = []
        var isLocked: Bool = true
    }

    package static let blockSize: Int = 512

    private static let chunkSize: Int = 16 << 10
    private static let pool: Mutex<Pool> = Mutex(Pool())

    /// False if the memory-lock limit was too low for some block. Such blocks still stay out of core dumps.
    package static var isLocked: Bool { pool.withLock { $0.isLocked } }

    /// A block of ``blockSize`` bytes, or nil if the system has no memory to map.
    package static func allocate() -> UnsafeMutableRawPointer? {
        pool.withLock { pool in
            if pool.free.isEmpty,
                let chunk = mmap(nil, chunkSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                chunk != MAP_FAILED
            {
                if madvise(chunk, chunkSize, MADV_DONTDUMP) != 0 || mlock(chunk, chunkSize) != 0 {
                    pool.isLocked = false
                }
                pool.free = stride(from: 0, to: chunkSize, by: blockSize).map { UInt(bitPattern: chunk + $0) }
            }
            return pool.free.popLast()
        }.flatMap(UnsafeMutableRawPointer.init(bitPattern:))
    }

    /// Takes back a block that its user has wiped.
    package static func release(_ block: UnsafeMutableRawPointer) {
        let address: UInt = UInt(bitPattern: block)
        pool.withLock { $0.free.append(address) }
    }
}
