#if Postgres
import Glibc

/// One entry of libpq's lists `host`, `hostaddr` and `port`. An empty value means the default.
struct Host: Equatable, Sendable {
    let name: String
    private(set) var address: String
    let port: String

    /// The hosts in the order to try them. Lists that do not match are left whole, for libpq to refuse.
    static func list(in settings: [String: String]) -> [Host] {
        let whole: [String] = ["host", "hostaddr", "port"].map { settings[$0] ?? "" }
        let lists: [[String]] = whole.map {
            $0.split(separator: ",", omittingEmptySubsequences: false).map(String.init)
        }
        let count: Int = max(lists[0].count, lists[1].count)
        guard lists.prefix(2).allSatisfy({ $0.count == count || $0 == [""] }), [1, count].contains(lists[2].count)
        else { return [Host(name: whole[0], address: whole[1], port: whole[2])] }
        let hosts: [Host] = (0..<count).map { index in
            let values: [String] = lists.map { $0[min(index, $0.count - 1)] }
            return Host(name: values[0], address: values[1], port: values[2])
        }
        return settings["load_balance_hosts"] == "random" ? hosts.shuffled() : hosts
    }

    var parameters: [String: String] { ["host": name, "hostaddr": address, "port": port] }

    /// This host once for each of its addresses, because each may be silent. It is never empty.
    func resolved() -> [Host] {
        guard address.isEmpty, let first = name.first, !"/@".contains(first), !port.contains(",") else { return [self] }
        var hints: addrinfo = addrinfo()
        hints.ai_socktype = Int32(SOCK_STREAM.rawValue)
        var list: UnsafeMutablePointer<addrinfo>?
        guard getaddrinfo(name, nil, &hints, &list) == 0, let list else { return [self] }
        defer { freeaddrinfo(list) }
        return sequence(first: list, next: { $0.pointee.ai_next }).map { entry in
            var text: [CChar] = [CChar](repeating: 0, count: Int(NI_MAXHOST))
            getnameinfo(
                entry.pointee.ai_addr, entry.pointee.ai_addrlen, &text, socklen_t(NI_MAXHOST), nil, 0, NI_NUMERICHOST)
            var host: Host = self
            host.address = String(decoding: text.prefix { $0 != 0 }.map(UInt8.init(bitPattern:)), as: UTF8.self)
            return host
        }
    }
}
#endif
