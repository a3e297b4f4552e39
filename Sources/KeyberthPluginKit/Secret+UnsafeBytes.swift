public import Keyberth

/// Ways to hand a secret to C code, and to take one from it, that leave no copy behind.
extension Secret {
    /// Lets `fill` write all `count` bytes. With `isKey`, up to 512 of them are kept out of swap and core dumps.
    public init(
        unsafeUninitializedCount count: Int, isKey: Bool = false, fill: (UnsafeMutableRawBufferPointer) throws -> Void
    ) rethrows {
        try self.init(count: count, isKey: isKey, filling: fill)
    }

    /// Lends the bytes to `body`. The buffer's address is never nil.
    public func withUnsafeBytes<Value>(_ body: (UnsafeRawBufferPointer) throws -> Value) rethrows -> Value {
        try withBytes(body)
    }
}
