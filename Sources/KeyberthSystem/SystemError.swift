import Glibc

/// A failure of the operating system, or of a deadline, in words fit for a user.
/// `StoreError.translating(_:)` and `BlockingQueue.perform(within:_:)` turn it into the error that an app expects.
public struct SystemError: Error, Sendable, CustomStringConvertible {
    package enum Kind: Sendable, Equatable {
        case call(errno: Int32)
        case timedOut
        case tooLarge
        case misconfigured
        /// A folder is out of reach for now, behind a link that leads nowhere.
        case danglingLink
    }

    package let kind: Kind
    /// The cause and the remedy.
    public let description: String

    package init(_ kind: Kind, _ description: String) {
        self.kind = kind
        self.description = description
    }

    /// Describes a failed system call. `action` completes the sentence "Cannot …".
    public init(errno code: Int32, _ action: String) {
        self.init(.call(errno: code), "Cannot \(action): \(Self.explain(code))")
    }

    /// Whether the call failed because a file or one of its folders does not exist.
    package var isNotFound: Bool { kind == .call(errno: ENOENT) }

    /// Whether the disk, or the user's share of it, is full.
    public var isDiskFull: Bool { kind == .call(errno: ENOSPC) || kind == .call(errno: EDQUOT) }

    private static func explain(_ code: Int32) -> String {
        switch code {
        case ENOSPC, EDQUOT: "no space is left on the device. Free some and try again."
        case EROFS: "the file system is read-only. Mount it for writing, or choose another folder."
        case EACCES, EPERM: "permission denied. Check the owner and mode of the file and its folders."
        case ELOOP: "it is a symbolic link, which is not followed here. Put the file itself in its place."
        default: "\(String(cString: strerror(code)))."
        }
    }
}

/// Runs a system call that reports failure as -1, again if a signal interrupts it.
@discardableResult
package func systemCall<Value: BinaryInteger>(_ action: @autoclosure () -> String, _ call: () -> Value) throws -> Value
{
    while true {
        let result: Value = call()
        if result != -1 { return result }
        let code: Int32 = errno
        if code != EINTR { throw SystemError(errno: code, action()) }
    }
}
