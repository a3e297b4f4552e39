import Glibc

/// The running kernel's identity.
package enum Boot {
    /// What ``identifier`` is where /proc or the boot id in it is hidden.
    package static let hidden: UInt64 = stableHash("")

    /// A number that changes at each reboot. A container may be shown another one than its host.
    package static let identifier: UInt64 = {
        let text: [UInt8]? = try? OpenFile.reading("/proc/sys/kernel/random/boot_id")?.read(upTo: 64)
        return stableHash(String(decoding: text ?? [], as: UTF8.self))
    }()

    /// The wall clock, in nanoseconds since 1970.
    package static var now: Int128 { read(CLOCK_REALTIME) }

    /// Whether a reading of the wall clock falls after the machine started. No sandbox hides this, but setting the
    /// clock moves the start with it.
    package static func includes(_ time: Int128) -> Bool { time >= now - read(CLOCK_BOOTTIME) }

    private static func read(_ clock: clockid_t) -> Int128 {
        var time: timespec = timespec()
        clock_gettime(clock, &time)
        return Int128(time.tv_sec) * 1_000_000_000 + Int128(time.tv_nsec)
    }
}
