/// FNV-1a, the same in every process and release. It spreads names over files and lock ranges, and hides nothing.
public func stableHash(_ text: String) -> UInt64 { stableHash(text, continuing: 0xcbf2_9ce4_8422_2325) }

/// The hash of an earlier text, whose hash is given, followed by `text`.
package func stableHash(_ text: String, continuing hash: UInt64) -> UInt64 {
    text.utf8.reduce(hash) { ($0 ^ UInt64($1)) &* 0x100_0000_01b3 }
}
