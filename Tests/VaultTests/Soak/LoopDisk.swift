import Foundation
import KeyberthHarness
import KeyberthSystem
import Testing

/// A file system in an image of its own, mounted only in a namespace that ends with this value. It takes root.
final class LoopDisk: Sendable {
    enum Format: String, CaseIterable { case ext4, xfs }

    struct ForeignFileSystem: Error {}

    /// `_IOR('X', 125, uint32_t)`, which ext4 and XFS both take.
    private static let shutdown: UInt = 0x8004_587D

    /// Where it is mounted, for the commands that run under `entry`.
    let path: String
    private let image: String
    private let home: TemporaryHome
    private let holder: ChildProcess

    init(_ format: Format) async throws {
        home = try TemporaryHome()
        let folder = try Folder.resolve(home.path)
        (path, image) = ("\(folder)/disk", "\(folder)/image")
        let holder = try ChildProcess.daemon(
            ["unshare", "--mount", "--propagation", "private", "sh", "-c", "echo ready; exec sleep infinity"],
            environment: home.environment)
        self.holder = holder
        try await holder.waitUntilReady("a mount namespace") { holder.output == "ready\n" }
        // XFS takes at least 300 MiB. The image is sparse.
        try await run(
            #"mkdir "$disk"; truncate -s 512M "$image"; mkfs.\#(format) -q "$image"; mount -o loop "$image" "$disk""#)
    }

    /// The loop device detaches itself when the namespace ends.
    deinit { holder.kill() }

    /// The start of a command that sees the file system.
    var entry: [String] { ["nsenter", "--target", "\(holder.pid)", "--mount"] }

    /// Drops all that has not reached the disk, ends `worker`, and mounts the disk again.
    ///
    /// With `committingLog`, names and sizes get there first and the files' content does not, as when the file system's
    /// own timer has just fired.
    func cutPower(to worker: ChildProcess, committingLog: Bool) async throws {
        do {
            let root = try openRoot()
            try checkIsOwn(root)
            // Not awaited: the system calls that are under way meet the cut, but no thread acts on their results.
            worker.signal(SIGKILL)
            var mode: UInt32 = committingLog ? 1 : 2
            try systemCall("stop the file system") { ioctl(root.descriptor, Self.shutdown, &mode) }
            withExtendedLifetime(root) {}
        }
        worker.kill()
        // A process that another test is just starting holds a copy of the descriptor for a moment.
        try await run(
            #"""
            for try in $(seq 600); do umount "$disk" && break; sleep 0.05; done
            if mountpoint -q "$disk"; then exit 1; fi
            mount -o loop "$image" "$disk"
            """#)
    }

    /// Removes all that was written, for good.
    func empty() async throws { try await run(#"rm -rf "$disk/data" "$disk/state"; sync -f "$disk""#) }

    func openRoot() throws -> OpenFile { try OpenFile.stream("/proc/\(holder.pid)/root\(path)") }

    /// The shutdown call stops whichever file system its descriptor is on, so that must be a loop device with this image.
    func checkIsOwn(_ file: OpenFile) throws {
        var status = stat()
        try systemCall("examine \(file.path)") { fstat(file.descriptor, &status) }
        let device = status.st_dev
        let (major, minor) = (device >> 8 & 0xFFF, device & 0xFF | device >> 12 & 0xFFFF_FF00)
        let backing = try OpenFile.reading("/sys/dev/block/\(major):\(minor)/loop/backing_file")?.read(upTo: 4096)
        guard major == 7, backing == Array("\(image)\n".utf8) else { throw ForeignFileSystem() }
    }

    private func run(_ script: String) async throws {
        let variables = ["disk": path, "image": image, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"]
        let outcome = try await ChildProcess.run(entry + ["sh", "-ec", script], environment: variables)
        try #require(outcome.status == 0, "\(script): \(outcome.errors)")
    }
}
