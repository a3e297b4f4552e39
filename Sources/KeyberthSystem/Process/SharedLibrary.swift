import Glibc

/// A C library that is loaded when it is first needed, so that a program which never needs it runs without it.
/// It is never unloaded. If it brings OpenSSL along, that is told not to free itself at exit, when threads may still use it.
public struct SharedLibrary: @unchecked Sendable {
    private let handle: UnsafeMutableRawPointer
    private let name: String

    /// Loads the first of `names` that is installed. `purpose` starts the sentence "… needs the library".
    public init(_ names: [String], neededBy purpose: String, debianPackage: String) throws {
        var cause: String?
        for name in names {
            if let handle = dlopen(name, RTLD_NOW | RTLD_LOCAL) {
                self.handle = handle
                self.name = name
                OpenSSL.keepUsableAtExit(in: handle)
                return
            }
            cause = cause ?? dlerror().map { String(cString: $0) }
        }
        throw SystemError(
            .misconfigured,
            "\(purpose) needs the library \(names.first ?? ""), which cannot be loaded (\(cause ?? "no reason given")). "
                + "Install it; on Debian it is the package \(debianPackage).")
    }

    /// The address of a function or variable in the library, or in one that it depends on.
    public func address(of symbol: String) throws -> UnsafeMutableRawPointer {
        guard let address = dlsym(handle, symbol) else {
            throw SystemError(.misconfigured, "The library \(name) has no \(symbol). Install a newer version.")
        }
        return address
    }

    /// A function, whose type must be the `@convention(c)` one that the library declares.
    public func function<Function>(_ symbol: String) throws -> Function {
        unsafeBitCast(try address(of: symbol), to: Function.self)
    }
}
