import Glibc
import KeyberthSystem

/// A loopback port that takes connections and never says a word, until this value is freed.
package final class SilentListener: Sendable {
    package let port: Int
    private let file: OpenFile

    package init() throws {
        let kind: Int32 = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
        let descriptor: Int32 = try systemCall("make a socket") { socket(AF_INET, kind, 0) }
        file = OpenFile(owning: descriptor, path: "a socket")
        var address: sockaddr_in = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_addr.s_addr = UInt32(0x7F00_0001).bigEndian
        var size: socklen_t = socklen_t(MemoryLayout<sockaddr_in>.size)
        try withUnsafeMutablePointer(to: &address) {
            try $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { address in
                try systemCall("bind a socket") { bind(descriptor, address, size) }
                try systemCall("listen on a socket") { listen(descriptor, 128) }
                try systemCall("find a socket's port") { getsockname(descriptor, address, &size) }
            }
        }
        port = Int(UInt16(bigEndian: address.sin_port))
    }
}
