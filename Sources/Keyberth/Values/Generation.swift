/// The random identity of one sign-in. Records and snapshots carry it, so that nothing outlives its session.
package struct Generation: Hashable, Sendable, CustomStringConvertible {
    /// Thirty-two hexadecimal digits.
    package let description: String

    package init() {
        description = Hex.encode(withUnsafeBytes(of: UInt128.random(in: 0 ... .max), Array.init))
    }

    package init?(_ digits: String) { self.init(digits: Array(digits.utf8)[...]) }

    init?(digits: ArraySlice<UInt8>) {
        guard digits.count == 32, digits.allSatisfy({ (0x30...0x39).contains($0) || (0x61...0x66).contains($0) }) else {
            return nil
        }
        description = String(decoding: digits, as: UTF8.self)
    }

    /// Held across a sign-in, a refresh or a clean-up: the slow work on one session.
    package var workLock: String { "work:\(description)" }
    /// Held across a save, which must not wait for a refresh.
    package var saveLock: String { "save:\(description)" }
}

extension SecretID {
    private static let sessionPrefix: String = reservedPrefix + "session:"
    private static let spoolPrefix: String = reservedPrefix + "spool:"

    package static func session(_ account: AccountID, _ generation: Generation) -> SecretID {
        SecretID(reserved: "session:" + generation.description, account: account.description)
    }

    /// Where a refreshed session waits while the store is locked.
    package static func spool(_ account: AccountID, _ generation: Generation) -> SecretID {
        SecretID(reserved: "spool:" + generation.description, account: account.description)
    }

    /// The generation, if this names a session or its spool.
    package var generation: Generation? {
        guard let prefix = [Self.sessionPrefix, Self.spoolPrefix].first(where: { service.utf8.starts(with: $0.utf8) })
        else { return nil }
        return Generation(digits: Array(service.utf8).dropFirst(prefix.utf8.count))
    }
}
