import Glibc

/// Tells file systems that other machines may share from local ones.
package enum FileSystemKind: Equatable, Sendable {
    case local
    case network(name: String)
    /// A FUSE file system that is not known to keep its files on this machine.
    case unknown(name: String)

    private static let fuse: UInt32 = 0x6573_5546
    private static let networks: [UInt32: String] = [
        0x6969: "NFS", 0x517B: "SMB", 0xFF53_4D42: "CIFS", 0xFE53_4D42: "SMB", 0x0102_1997: "9p",
        0x00C3_6400: "Ceph", 0x5346_414F: "AFS", 0x6B41_4653: "AFS", 0x7375_7245: "Coda", 0x564C: "NCP",
        0x0BD0_0BD0: "Lustre", 0x0116_1970: "GFS2", 0x7461_636F: "OCFS2", 0x4750_4653: "GPFS",
        0x1983_0326: "BeeGFS", 0x2003_0528: "OrangeFS", 0x786F_4256: "vboxsf",
    ]
    private static let localFuse: [String] = [
        "fuseblk", "fuse.fuse-overlayfs", "fuse.gocryptfs", "fuse.encfs", "fuse.cryfs", "fuse.mergerfs",
    ]

    /// The kind of file system that holds `path`, or would hold it.
    package init(of path: String) {
        let existing: String = Folder.nearestExisting(path)
        self.init(magic: Self.magic(of: existing) ?? 0, mountType: Self.mountType(of: existing))
    }

    /// `magic` is the type that `statfs` gives, and `mountType` the one in the mount table.
    package init(magic: UInt32, mountType: @autoclosure () -> String?) {
        if let name = Self.networks[magic] {
            self = .network(name: name)
        } else if magic == Self.fuse, case let name = mountType() ?? "fuse", !Self.localFuse.contains(name) {
            self = .unknown(name: name)
        } else {
            self = .local
        }
    }

    /// Whether every change passes through this kernel's own view of the folder: ext4, XFS, btrfs, tmpfs, F2FS, ZFS and
    /// overlayfs.
    static func reportsEveryChange(in folder: String) -> Bool {
        let local: [UInt32?] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0xF2F5_2010, 0x2FC1_2FC1, 0x794C_7630]
        return local.contains(magic(of: Folder.nearestExisting(folder)))
    }

    private static func magic(of path: String) -> UInt32? {
        // Glibc's module leaves out `statfs`. Its result starts with the type, and has 120 bytes.
        typealias Call = @convention(c) (UnsafePointer<CChar>, UnsafeMutableRawPointer) -> Int32
        guard let address = dlsym(nil, "statfs") else { return nil }
        var result: [Int] = [Int](repeating: 0, count: 32)
        return unsafeBitCast(address, to: Call.self)(path, &result) == 0 ? UInt32(truncatingIfNeeded: result[0]) : nil
    }

    private static func mountType(of path: String) -> String? {
        guard let device = try? FileStatus.of(path, followingLinks: true)?.device,
            let table = try? OpenFile.stream("/proc/self/mountinfo").read(upTo: 4 << 20)
        else { return nil }
        let number: String = "\(device >> 8 & 0xFFF):\(device & 0xFF | device >> 12 & 0xFFF00)"
        for line in String(decoding: table, as: UTF8.self).split(separator: "\n") {
            let fields: [Substring] = line.split(separator: " ")
            guard fields.dropFirst(2).first == number[...] else { continue }
            return fields.drop { $0 != "-" }.dropFirst().first.map(String.init)
        }
        return nil
    }
}
