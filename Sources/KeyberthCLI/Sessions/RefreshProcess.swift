import Dispatch
import Glibc
import Keyberth
import KeyberthSystem
import Synchronization

/// The second process in which a command refreshes a token. It can stay behind to save a slow reply, while the command
/// gives its answer and ends.
///
/// It is the same program, run as `keyberth token`. Its standard input is a socket, over which the rejected token goes
/// one way. The answer comes back as an error code, the token or message, and whether the process stays.
struct RefreshProcess {
    private static let marker: String = "KEYBERTH_REFRESH_FOR"

    private let pid: Int32
    private let socket: OpenFile

    /// Whether this process is one.
    static var isCurrent: Bool { processVariable(marker) == String(getppid()) }

    /// Returns nil if there can be none: a container may end with the command, and a descriptor is not passed on.
    init?(of account: AccountID, for call: Invocation, rejected: Secret?) {
        let inputs: [String] = [
            call.arguments.value(of: .config) ?? call.environment["KEYBERTH_CONFIG"],
            call.arguments.value(of: .passphraseFile),
        ].compactMap { $0?.isEmpty == false ? $0 : nil }
        var ends: [Int32] = [-1, -1]
        guard !Self.isInContainer, inputs.allSatisfy(Self.canBeReadAgain),
            !Self.filesAndURLs(of: call).contains(where: Self.namesDescriptor),
            socketpair(AF_UNIX, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0, &ends) == 0
        else { return nil }
        socket = OpenFile(owning: ends[0], path: "the refreshing process")
        let environment: [String: String] = call.environment.merging([Self.marker: String(getpid())]) { $1 }
        let options: [String] = [Option.config, .app, .passphraseFile].flatMap { option in
            call.arguments.value(of: option).map { [option.name, $0] } ?? []
        }
        guard
            let pid = spawnOwnProgram(
                arguments: options + [Command.token.name, "--", account.description], environment: environment,
                input: OpenFile(owning: ends[1], path: "a socket"))
        else { return nil }
        self.pid = pid
        // If it has ended already, that shows when its answer is read.
        try? Self.send([rejected ?? Secret("")], over: socket)
    }

    /// Asks it to send nothing more, and to answer once what it has sent is saved.
    func interrupt() { kill(pid, SIGTERM) }

    func token() async throws -> Secret {
        let answer: [Secret]? = try await BlockingQueue("the refresh").perform(within: .seconds(Int.max)) { [self] _ in
            let answer: [Secret]? = try? Self.receive(over: socket)
            // Unless it has a reply to wait for, nothing of the command outlives it.
            if answer?.last?.count == 0 { _ = try? systemCall("wait") { waitpid(pid, nil, 0) } }
            return answer
        }
        guard let answer, answer.count == 3, let code = answer[0].revealText() else {
            throw StoreError(.system, "The process that was refreshing the token has ended. Try again.")
        }
        guard code.isEmpty else { throw StoreError(StoreError.Code(code), answer[1].revealText() ?? "") }
        return answer[1]
    }

    /// The whole life of the second process.
    static func serve(_ account: AccountID, opening open: @escaping @Sendable () async throws -> SessionManager)
        async throws
    {
        let socket: OpenFile = try OpenFile.standard(0)
        guard let rejected = try receive(over: socket)?.first else { return }
        let hasAnswered: Flag = Flag()
        DispatchQueue(label: "keyberth.parent").async {
            // A command that is killed before it has its answer is meant to stop at once, and to free its lock.
            _ = try? socket.read(upTo: 1)
            if !hasAnswered.value.load(ordering: .acquiring) { _exit(1) }
        }
        var manager: SessionManager?
        let answer: [Secret]
        do {
            let opened: SessionManager = try await open()
            manager = opened
            // A service manager signals both processes, and the command passes its own on.
            let token: Secret = try await opened.accessTokenDespiteSignals(
                for: account, rejected: rejected.count > 0 ? rejected : nil, ignoringRepeats: true)
            answer = [Secret(""), token]
        } catch {
            let failure: StoreError = StoreError(reporting: error)
            answer = [Secret(failure.code.description), Secret(failure.message)]
        }
        hasAnswered.value.store(true, ordering: .releasing)
        try? send(answer + [Secret(manager?.isRefreshing == true ? "stays" : "")], over: socket)
        await manager?.shutdownPatiently()
    }

    private final class Flag: Sendable {
        let value: Atomic<Bool> = Atomic(false)
    }

    /// The kernel gives its first pid namespace this number.
    private static var isInContainer: Bool {
        (try? FileStatus.of("/proc/self/ns/pid", followingLinks: true))?.inode != 0xEFFF_FFFC
    }

    private static func canBeReadAgain(_ path: String) -> Bool {
        !namesDescriptor(path) && (try? FileStatus.of(path, followingLinks: true))?.isRegular == true
    }

    private static func namesDescriptor(_ text: String) -> Bool {
        ["/dev/std", "/dev/fd/", "/proc/"].contains { text.firstRange(of: $0) != nil }
    }

    /// What else a refresh opens. A database's URL can name files too.
    private static func filesAndURLs(of call: Invocation) -> [String] {
        guard let configuration = try? call.readConfiguration() else { return [] }
        return configuration.providedFiles
            + [configuration.sessions.url, configuration.snapshots.url].compactMap { $0 }
            + call.environment.filter { $0.key.hasPrefix("PG") }.values
    }

    private static func send(_ parts: [Secret], over socket: OpenFile) throws {
        let (content, frame): (RecordWriter, RecordWriter) = (RecordWriter(), RecordWriter())
        for part in parts { content.field(part) }
        frame.field(content.secret())
        // Unlike a write, this raises no SIGPIPE.
        try frame.secret().withBytes { bytes in
            var rest: Slice<UnsafeRawBufferPointer> = bytes[...]
            while !rest.isEmpty {
                let next: UnsafeRawBufferPointer = UnsafeRawBufferPointer(rebasing: rest)
                rest = rest.dropFirst(
                    try systemCall("write to \(socket.path)") {
                        Glibc.send(socket.descriptor, next.baseAddress, next.count, Int32(MSG_NOSIGNAL))
                    })
            }
        }
    }

    /// Returns nil if the other side has gone.
    static func receive(over socket: OpenFile) throws -> [Secret]? {
        var header: RecordReader = RecordReader(Secret(bytes: try socket.read(upTo: 4)), of: "message")
        guard let size = try? header.count(), size <= Limits.record else { return nil }
        var bytes: [UInt8] = try socket.read(upTo: size)
        var reader: RecordReader = RecordReader(Secret(taking: &bytes), of: "message")
        var parts: [Secret] = []
        while !reader.isAtEnd { parts.append(try reader.secret()) }
        return parts
    }
}
