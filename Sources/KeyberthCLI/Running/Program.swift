import Glibc
import Keyberth
import KeyberthSystem

/// The program that this process is about to become.
struct Program {
    /// Its status is the one that shells and `env` give.
    struct NotStarted: Error {
        let status: Int32
        let error: StoreError
    }

    private typealias Words = UnsafePointer<UnsafeMutablePointer<CChar>?>
    private typealias Execute = @convention(c) (UnsafePointer<CChar>?, Words, Words) -> Int32

    /// The kernel's limit on `NAME=value` and its NUL.
    private static let longestVariable: Int = 32 * Int(getpagesize())

    private let wordCount: Int
    /// The caller meant these for the program, as with a socket from systemd or `3<file`.
    private let inherited: Set<Int32> = inheritableDescriptors()
    private var variables: [(prefix: [UInt8], entry: Secret)] = []

    /// The program is named by the process's last arguments, whose bytes are passed on as they are.
    /// Make it before a store is opened.
    init(lastArguments count: Int) { wordCount = count }

    /// `subject` starts the sentence "… holds a NUL byte".
    mutating func set(_ name: String, to value: Secret, from subject: String) throws {
        let entry: Secret = Secret(keyFrom: [Secret("\(name)="), value, Secret("\0")])
        guard !value.withBytes({ $0.contains(0) }) else {
            throw usageError("\(subject) holds a NUL byte, which no variable can. Pipe it from `keyberth secret get`.")
        }
        guard entry.count <= Self.longestVariable else {
            throw StoreError(
                .tooLarge,
                "\(subject) does not fit in a variable, which Linux limits to \(describeSize(Self.longestVariable)). "
                    + "Pipe it from `keyberth secret get`.")
        }
        variables.append((Array("\(name)=".utf8), entry))
    }

    /// Replaces this process. It looks in `PATH` as a shell does.
    func become() throws -> Never {
        // Glibc's module does not declare it.
        let execute: Execute = try SharedLibrary(["libc.so.6"], neededBy: "`run`", debianPackage: "libc6")
            .function("execvpe")
        let words: Words = UnsafePointer(CommandLine.unsafeArgv + (Int(CommandLine.argc) - wordCount))
        let added: [UnsafeMutablePointer<CChar>?] = variables.map { variable in
            variable.entry.withBytes { $0.assumingMemoryBound(to: CChar.self).baseAddress.flatMap { strdup($0) } }
        }
        let environment: [UnsafeMutablePointer<CChar>?] = keptVariables() + added + [nil]
        // Not every C library marks what it opens.
        for descriptor in inheritableDescriptors().subtracting(inherited) { _ = fcntl(descriptor, F_SETFD, FD_CLOEXEC) }
        let cause: Int32 = InheritedState.restored {
            _ = execute(words[0], words, environment)
            return errno
        }
        for case let entry? in added {
            wipeMemory(UnsafeMutableRawBufferPointer(start: entry, count: strlen(entry)))
            free(entry)
        }
        let name: String = Text.quoted(words[0].map { String(cString: $0) } ?? "")
        let reason: String =
            cause == E2BIG ? "Its arguments and variables are too large together" : String(cString: strerror(cause))
        throw NotStarted(
            status: cause == ENOENT ? 127 : 126,
            error: StoreError(.system, "The program \(name) cannot be started. \(reason)."))
    }

    private func keptVariables() -> [UnsafeMutablePointer<CChar>?] {
        var kept: [UnsafeMutablePointer<CChar>?] = []
        var next: UnsafeMutablePointer<UnsafeMutablePointer<CChar>?> = environ
        while let entry = next.pointee {
            let bytes: UnsafeRawBufferPointer = UnsafeRawBufferPointer(start: entry, count: strlen(entry))
            if !variables.contains(where: { bytes.starts(with: $0.prefix) }) { kept.append(entry) }
            next += 1
        }
        return kept
    }
}
