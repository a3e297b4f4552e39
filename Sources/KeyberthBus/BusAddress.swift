#if SecretService
import KeyberthPluginKit

/// Where a bus listens. It is never an address that would start a program, as `autolaunch:` does.
public struct BusAddress: Sendable {
    public let text: String
    /// "session bus" or "system bus".
    public let name: String

    /// The bus in `DBUS_SESSION_BUS_ADDRESS`, else `$XDG_RUNTIME_DIR/bus` if it exists, else nil.
    public static func session(in environment: [String: String]) -> BusAddress? {
        if let text = sockets(in: environment["DBUS_SESSION_BUS_ADDRESS"]) {
            return BusAddress(text: text, name: "session bus")
        }
        guard let folder = environment["XDG_RUNTIME_DIR"], folder.hasPrefix("/"),
            let status = try? FileStatus.of("\(folder)/bus", followingLinks: true), !status.isRegular, !status.isFolder
        else { return nil }
        return BusAddress(socket: "\(folder)/bus", name: "session bus")
    }

    /// The bus in `DBUS_SYSTEM_BUS_ADDRESS`, or the usual one if that is not set. Nil if it names no socket.
    public static func system(in environment: [String: String]) -> BusAddress? {
        guard let given = environment["DBUS_SYSTEM_BUS_ADDRESS"], !given.isEmpty else {
            return BusAddress(socket: "/run/dbus/system_bus_socket", name: "system bus")
        }
        return sockets(in: given).map { BusAddress(text: $0, name: "system bus") }
    }

    private static func sockets(in list: String?) -> String? {
        // By bytes, as GLib does. As a `Character`, a semicolon can be one with its neighbour.
        let kept: [Substring.UTF8View] = (list ?? "").utf8.split(separator: UInt8(ascii: ";")).filter { entry in
            ["unix:", "tcp:", "nonce-tcp:"].contains { entry.starts(with: $0.utf8) }
        }
        return kept.isEmpty ? nil : kept.map { String(decoding: $0, as: UTF8.self) }.joined(separator: ";")
    }
}

extension BusAddress {
    public init(socket path: String, name: String) {
        let escaped: [String] = path.utf8.map { byte in
            let letter: Character = Character(Unicode.Scalar(byte))
            let isPlain: Bool = letter.isASCII && (letter.isLetter || letter.isNumber || "-_/.".contains(letter))
            return isPlain ? String(letter) : "%\(byte < 16 ? "0" : "")\(String(byte, radix: 16))"
        }
        self.init(text: "unix:path=\(escaped.joined())", name: name)
    }
}
#endif
