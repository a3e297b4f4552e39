import Glibc
import Keyberth
import KeyberthSystem
import Synchronization

/// A software TPM of one's own, with no resource manager. It ends when this value is freed.
package final class PrivateTPM: Sendable {
    package let socket: String
    private let isTapped: Bool
    private let home: TemporaryHome
    private let daemon: Mutex<ChildProcess?> = Mutex(nil)

    /// With `isTapped`, it keeps its ``traffic()``.
    package init(isTapped: Bool = false) async throws {
        self.isTapped = isTapped
        home = try TemporaryHome()
        socket = "\(home.path)/run/tpm"
        try await restart()
    }

    deinit { stop() }

    /// The file with its seeds. It is read at a restart.
    package var stateFile: String { "\(home.path)/state/tpm2-00.permall" }

    /// The variables to add to a home's, to reach this TPM.
    package var environment: [String: String] { ["KEYBERTH_TPM": "swtpm:path=\(socket)"] }

    /// Cuts the power, if it is on, and turns it on again. With `cleared`, the TPM has new seeds.
    package func restart(cleared: Bool = false) async throws {
        stop()
        let state: String = "\(home.path)/state"
        for path in [socket, "\(socket).ctrl"] + (cleared ? [state] : []) { try Folder.remove(path) }
        try Folder.make(state)
        let process: ChildProcess = try .daemon(
            [
                "swtpm", "socket", "--tpm2", "--tpmstate", "dir=\(state)", "--server", "type=unixio,path=\(socket)",
                "--ctrl", "type=unixio,path=\(socket).ctrl", "--flags", "not-need-init,startup-clear", "--log",
                "file=\(home.path)/wire,level=\(isTapped ? 20 : 0)", "--pid", "file=\(state)/pid",
            ], environment: home.environment)
        daemon.withLock { $0 = process }
        try await process.waitUntilReady("swtpm") {
            try FileStatus.of("\(state)/pid") != nil && FileStatus.of(socket) != nil
        }
    }

    package func stop() {
        daemon.withLock { $0.take() }?.kill()
        try? Folder.remove("\(home.path)/state/pid")
    }

    package func pause() { daemon.withLock { $0?.signal(SIGSTOP) } }
    package func resume() { daemon.withLock { $0?.signal(SIGCONT) } }

    /// Every byte that has gone to or from the TPM, as a listener on its bus would have it.
    package func traffic() throws -> [UInt8] {
        let log: [UInt8] = try OpenFile.reading("\(home.path)/wire")?.readAll(limit: 64 << 20, of: "TPM's log") ?? []
        return log.split(separator: 0x0A).flatMap { line -> [UInt8] in
            let pairs: [ArraySlice<UInt8>] = line.split(separator: 0x20)
            return pairs.allSatisfy { $0.count == 2 } ? Hex.decode(pairs.joined()) ?? [] : []
        }
    }
}
