import Glibc
import KeyberthSystem
import Synchronization

/// A program that is killed, with all it started, when this value is freed. Its input and output are in no folder.
package final class ChildProcess: Sendable {
    /// How a program ended. `status` is its exit code, or 128 plus the signal that killed it.
    package struct Outcome: Sendable {
        package let status: Int32
        package let outputBytes: [UInt8]
        package let errors: String

        package var output: String { String(decoding: outputBytes, as: UTF8.self) }
    }

    package let pid: Int32
    private let name: String
    private let outputFile: OpenFile
    private let errorFile: OpenFile
    private let status: Mutex<Int32?> = Mutex(nil)

    /// Starts `arguments[0]`, which is looked up in this process's `PATH`.
    package init(_ arguments: [String], environment: [String: String], input: [UInt8] = []) throws {
        name = arguments[0]
        let inputFile: OpenFile = try Self.namelessFile()
        try inputFile.write(input)
        lseek(inputFile.descriptor, 0, SEEK_SET)
        outputFile = try Self.namelessFile()
        errorFile = try Self.namelessFile()
        pid = try Self.spawn(arguments, environment: environment, files: [inputFile, outputFile, errorFile])
    }

    deinit { kill() }

    /// Runs a program to its end.
    @discardableResult
    package static func run(
        _ arguments: [String], environment: [String: String], input: [UInt8] = [], timeout: Duration = .seconds(120)
    ) async throws -> Outcome {
        try await ChildProcess(arguments, environment: environment, input: input).wait(timeout: timeout)
    }

    package var isRunning: Bool { reap(blocking: false) == nil }
    /// What it has printed so far.
    package var output: String { String(decoding: outputBytes, as: UTF8.self) }
    package var outputBytes: [UInt8] { Self.contents(of: outputFile) }
    package var errors: String { String(decoding: Self.contents(of: errorFile), as: UTF8.self) }

    package func signal(_ number: Int32) {
        status.withLock { if $0 == nil { _ = Glibc.kill(pid, number) } }
    }

    /// Sends SIGKILL to it and its children, and waits until it is gone.
    package func kill() {
        status.withLock { if $0 == nil { _ = Glibc.kill(-pid, SIGKILL) } }
        _ = reap(blocking: true)
    }

    @discardableResult
    package func wait(timeout: Duration = .seconds(120)) async throws -> Outcome {
        do {
            let status: Int32 = try await poll(for: "\(name) to exit", timeout: timeout) { reap(blocking: false) }
            return Outcome(status: status, outputBytes: Self.contents(of: outputFile), errors: errors)
        } catch let error as SystemError {
            throw SystemError(error.kind, "\(error)\n\(ProcessTree(of: pid))")
        }
    }

    private func reap(blocking: Bool) -> Int32? {
        status.withLock { status in
            var raw: Int32 = 0
            if status == nil, (try? systemCall("wait") { waitpid(pid, &raw, blocking ? 0 : WNOHANG) }) == pid {
                status = raw & 0x7F == 0 ? raw >> 8 & 0xFF : 128 + raw & 0x7F
            }
            return status
        }
    }

    private static func namelessFile() throws -> OpenFile {
        let nameless: Int32 = 0o20000000 | O_DIRECTORY  // O_TMPFILE, which Glibc does not export
        let descriptor: Int32 = try systemCall("make a file in /tmp") {
            open("/tmp", nameless | O_RDWR | O_CLOEXEC, 0o600)
        }
        return OpenFile(owning: descriptor, path: "a temporary file")
    }

    private static func contents(of file: OpenFile) -> [UInt8] {
        let size: Int = (try? file.status().size) ?? 0
        return [UInt8](unsafeUninitializedCapacity: size) {
            $1 = max(0, pread(file.descriptor, $0.baseAddress, size, 0))
        }
    }

    private static func spawn(_ arguments: [String], environment: [String: String], files: [OpenFile]) throws -> Int32 {
        var actions: posix_spawn_file_actions_t = posix_spawn_file_actions_t()
        var attributes: posix_spawnattr_t = posix_spawnattr_t()
        posix_spawn_file_actions_init(&actions)
        posix_spawnattr_init(&attributes)
        let words: [UnsafeMutablePointer<CChar>?] = arguments.map { strdup($0) } + [nil]
        let variables: [UnsafeMutablePointer<CChar>?] = environment.map { strdup("\($0)=\($1)") } + [nil]
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
            for pointer in words + variables { free(pointer) }
        }
        for (number, file) in files.enumerated() {
            posix_spawn_file_actions_adddup2(&actions, file.descriptor, Int32(number))
        }
        // libtss2 leaves its socket open across an exec, and swtpm serves nobody else until that is closed.
        let closeFrom: @convention(c) (UnsafeMutableRawPointer, Int32) -> Int32 = try SharedLibrary(
            ["libc.so.6"], neededBy: "Starting a program", debianPackage: "libc6"
        ).function("posix_spawn_file_actions_addclosefrom_np")
        _ = closeFrom(&actions, Int32(files.count))
        // Dispatch's threads block most signals, and a child would inherit that.
        var signals: sigset_t = sigset_t()
        posix_spawnattr_setsigmask(&attributes, &signals)
        sigfillset(&signals)
        posix_spawnattr_setsigdefault(&attributes, &signals)
        // A session of its own gives it a process group to kill, and no terminal to prompt on.
        let newSession: Int32 = 0x80  // POSIX_SPAWN_SETSID
        posix_spawnattr_setflags(&attributes, Int16(newSession | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))
        var pid: Int32 = 0
        let code: Int32 = posix_spawnp(&pid, arguments[0], &actions, &attributes, words, variables)
        guard code == 0 else { throw SystemError(errno: code, "start \(arguments[0])") }
        return pid
    }
}
