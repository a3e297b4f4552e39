import Glibc

extension OpenFile {
    private typealias Get =
        @convention(c) (UnsafePointer<CChar>, UnsafePointer<CChar>, UnsafeMutableRawPointer, Int) -> Int
    private typealias Put = @convention(c) (Int32, UnsafePointer<CChar>, UnsafeRawPointer, Int, Int32) -> Int32
    private typealias Remove = @convention(c) (Int32, UnsafePointer<CChar>) -> Int32

    /// Gives the file the ACL of another, or none. With an ACL, the group's bits of a mode are only its mask.
    package func takeAccessList(of other: String) throws {
        // Glibc's module does not declare these.
        let library: SharedLibrary = try SharedLibrary(["libc.so.6"], neededBy: "An ACL", debianPackage: "libc6")
        let (get, put, remove): (Get, Put, Remove) = try (
            library.function("getxattr"), library.function("fsetxattr"), library.function("fremovexattr")
        )
        let name: String = "system.posix_acl_access"
        var list: [UInt8] = Array(repeating: 0, count: 65_536)
        _ = try systemCall("keep the ACL of \(other)") { () -> Int32 in
            let size: Int = get(other, name, &list, 65_536)
            if size >= 0 { return put(descriptor, name, list, size, 0) }
            if errno == ENOTSUP { return 0 }
            // A new file gets its folder's default.
            return errno == ENODATA && (remove(descriptor, name) == 0 || errno == ENODATA) ? 0 : -1
        }
    }
}
