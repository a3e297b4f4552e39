import Glibc

extension OpenFile {
    /// Gives the file the owner and group of another.
    package func takeOwner(of other: FileStatus, at path: String) throws {
        try systemCall("keep the owner of \(path)") { fchown(descriptor, other.owner, other.group) }
    }
}
