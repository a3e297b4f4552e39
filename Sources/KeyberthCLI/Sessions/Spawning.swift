import Glibc
import KeyberthSystem

/// Starts this program again, as `spawnDetached` does.
func spawnOwnProgram(arguments: [String], environment: [String: String], input: OpenFile) -> Int32? {
    // By its real path, it keeps its name in the list of processes.
    let program: String = (try? Folder.resolve("/proc/self/exe")) ?? "/proc/self/exe"
    return spawnDetached(program, arguments: ["keyberth"] + arguments, environment: environment, input: input)
}

/// Opens the address with the first of the programs in `BROWSER` that starts, or else with `xdg-open`. No shell sees it.
func openBrowser(at url: String, environment: [String: String]) {
    // The browser outlives the command, and has no business with a database's password.
    let environment: [String: String] = environment.filter { !$0.key.hasPrefix("KEYBERTH_") && $0.key != "PGPASSWORD" }
    let commands: [Substring] = (environment["BROWSER"] ?? "").split(separator: ":") + ["xdg-open"]
    for words in commands.map({ $0.split(separator: " ").map(String.init) }) where !words.isEmpty {
        let all: [String] = words.contains("%s") ? words.map { $0 == "%s" ? url : $0 } : words + [url]
        if spawnDetached(words[0], arguments: all, environment: environment, input: nil) != nil { return }
    }
}

/// Starts a program in a session of its own, so that neither the terminal nor a signal to the process group reaches it.
/// Its output goes nowhere. Returns nil if that fails.
///
/// It may outlive the command, so it gets no other descriptor: one could be a lock, or a pipe that someone reads to its end.
private func spawnDetached(
    _ program: String, arguments: [String], environment: [String: String],
    input: OpenFile?
) -> Int32? {
    var actions: posix_spawn_file_actions_t = posix_spawn_file_actions_t()
    var attributes: posix_spawnattr_t = posix_spawnattr_t()
    posix_spawn_file_actions_init(&actions)
    posix_spawnattr_init(&attributes)
    let words: [UnsafeMutablePointer<CChar>?] = arguments.map { strdup($0) } + [nil]
    let variables: [UnsafeMutablePointer<CChar>?] = environment.map { strdup("\($0)=\($1)") } + [nil]
    defer {
        posix_spawn_file_actions_destroy(&actions)
        posix_spawnattr_destroy(&attributes)
        for text in words + variables { free(text) }
    }
    if let input {
        posix_spawn_file_actions_adddup2(&actions, input.descriptor, 0)
    } else {
        posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0)
    }
    for output: Int32 in [1, 2] { posix_spawn_file_actions_addopen(&actions, output, "/dev/null", O_WRONLY, 0) }
    // Once it runs, it could not tell these from its own: Dispatch too opens files that are not close-on-exec.
    // One that has been closed meanwhile is no error.
    for descriptor in inheritableDescriptors() { posix_spawn_file_actions_addclose(&actions, descriptor) }
    // Dispatch's threads block most signals, and a child would inherit that.
    var (none, stop): (sigset_t, sigset_t) = (sigset_t(), sigset_t())
    sigaddset(&stop, SIGTERM)
    posix_spawnattr_setsigmask(&attributes, &none)
    posix_spawnattr_setsigdefault(&attributes, &stop)
    let newSession: Int32 = 0x80  // POSIX_SPAWN_SETSID
    posix_spawnattr_setflags(&attributes, Int16(newSession | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF))
    var pid: Int32 = 0
    return posix_spawnp(&pid, program, &actions, &attributes, words, variables) == 0 ? pid : nil
}

/// Those beyond the standard streams that another program would get.
func inheritableDescriptors() -> Set<Int32> {
    let open: [Int32] = ((try? Folder.names(in: "/proc/self/fd")) ?? []).compactMap { Int32($0) }
    return Set(open.filter { $0 > 2 && fcntl($0, F_GETFD) == 0 })
}
