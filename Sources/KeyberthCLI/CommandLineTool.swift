import Glibc
public import Keyberth
import KeyberthSystem

/// The `keyberth` command, for a program that brings backends or key sources of its own.
///
/// ```swift
/// await CommandLineTool.main(plugins: [.redis, .vault, .preferences])
/// ```
public enum CommandLineTool {
    /// Runs the command that the process's arguments name, and exits with its code.
    ///
    /// Call it first thing, with the same plugins in every run: a refresh starts this program again.
    @MainActor public static func main(plugins: [StorePlugin]) async -> Never {
        // Only the main thread has the caller's signal mask, and only until the first suspension.
        InheritedState.note()
        let implied: [String] = DockerHelper.impliedArguments(ofProgram: CommandLine.arguments.first ?? "")
        exit(await run(implied + CommandLine.arguments.dropFirst(), plugins: plugins))
    }
}

private func run(_ arguments: [String], plugins: [StorePlugin]) async -> Int32 {
    prepareProcess()
    do {
        if arguments.first == NameCompletion.request {
            try await NameCompletion.print(after: Array(arguments.dropFirst()), plugins: plugins)
            return ExitCode.done.rawValue
        }
        let parsed: Arguments = try Arguments(arguments)
        try checkEncodingOfArguments(exceptLast: parsed.command?.takesProgram == true ? parsed.operands.count : 0)
        if parsed.has(.version) {
            try Console.print("keyberth \(Help.version)")
        } else if let command = parsed.command, !parsed.has(.help) {
            try await command.run(Invocation(arguments: parsed, plugins: plugins))
        } else {
            let text: String = parsed.command.map(Help.page) ?? Help.overview(of: parsed.operands.first)
            if arguments.isEmpty {
                Console.writeToErrors(text + "\n")
                return ExitCode.usage.rawValue
            }
            try Console.print(text)
        }
        return ExitCode.done.rawValue
    } catch let exit as Exit {
        return exit.code.rawValue
    } catch is StandardStream.ReaderGone {
        BrokenPipe.endProcess()
        return ExitCode.failure.rawValue
    } catch {
        GitHelper.stopGit(ifAskedBy: arguments)
        let notStarted: Program.NotStarted? = error as? Program.NotStarted
        let failure: StoreError = notStarted?.error ?? StoreError(reporting: error)
        if arguments.prefix(while: { $0 != "--" }).contains(Option.json.name) {
            Console.note(JSON(["error": failure.json]).text)
        } else {
            Console.note("keyberth: \(failure.message)")
        }
        return notStarted?.status ?? ExitCode(failure.code).rawValue
    }
}

/// Swift replaces bytes that are not UTF-8, which would give two different names to one item.
private func checkEncodingOfArguments(exceptLast passedOn: Int) throws {
    for index in 1..<max(1, Int(CommandLine.argc) - passedOn) {
        guard let argument = CommandLine.unsafeArgv[index], String(validatingCString: argument) == nil else { continue }
        throw usageError("Argument \(index) is not UTF-8. Convert it, for instance with iconv.")
    }
}

private func prepareProcess() {
    BrokenPipe.ignoreSignal()
    signal(SIGXFSZ, SIG_IGN)
    // Swift's runtime takes Ctrl-\ for a crash, and prints the registers and the memory that they point to.
    if !Disposition(of: SIGQUIT).isIgnored { signal(SIGQUIT, SIG_DFL) }
    // Secrets pass through this process, so it leaves no core dump.
    InheritedState.forbidCoreDumps()
    // A closed standard stream would be taken by the next file opened, and a secret could be written into that.
    for descriptor: Int32 in 0...2 where fcntl(descriptor, F_GETFD) == -1 {
        _ = open("/dev/null", (descriptor == 0 ? O_WRONLY : O_RDONLY) | O_CLOEXEC)
    }
}

extension StoreError {
    init(reporting error: any Error) {
        self = StoreError.translate(error) as? StoreError ?? StoreError(.system, "\(error)")
    }

    var json: JSON { JSON(["code": .string(code.description), "message": .string(message)]) }
}
