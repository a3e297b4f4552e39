import Glibc

/// Overwrites memory with zeros, in a way that the optimiser may not leave out.
package func wipeMemory(_ buffer: UnsafeMutableRawBufferPointer) {
    if let start = buffer.baseAddress { explicit_bzero(start, buffer.count) }
}
