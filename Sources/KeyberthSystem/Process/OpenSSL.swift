import Glibc

/// OpenSSL, as libpq, libcurl, libtss2 or the app's own HTTP client bring it into the process.
enum OpenSSL {
    private typealias Initialize = @convention(c) (UInt64, UnsafeRawPointer?) -> Int32

    private static let noExitHandler: UInt64 = 0x80000  // OPENSSL_INIT_NO_ATEXIT

    /// At its first use, OpenSSL arranges to free its state at exit, under any thread that is still inside it.
    /// This prevents that if it comes before the first use, and does nothing if there is no OpenSSL.
    ///
    /// `library` is a handle from `dlopen`, or nil for the libraries that the program links.
    static func keepUsableAtExit(in library: UnsafeMutableRawPointer?) {
        guard let address = dlsym(library, "OPENSSL_init_crypto") else { return }
        _ = unsafeBitCast(address, to: Initialize.self)(noExitHandler, nil)
    }
}
