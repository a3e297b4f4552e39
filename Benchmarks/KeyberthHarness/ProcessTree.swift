import KeyberthSystem

/// What the kernel shows of a running process and of those that it started.
package struct ProcessTree: CustomStringConvertible {
    private let pid: Int32

    package init(of pid: Int32) { self.pid = pid }

    package var children: [Int32] {
        threads.flatMap { Self.text(of: "\($0)/children").split(separator: " ").compactMap { Int32($0) } }
    }

    /// A line for each process, with each thread's state and the kernel function in which it waits.
    /// That tells a stopped process, and one that waits for the disk, from a deadlock.
    package var description: String {
        let states: [String] = threads.map { thread in
            // The state follows the program's name, which is in brackets and may hold any character.
            let state: Substring? = Self.text(of: "\(thread)/stat").split(separator: ")").last?.dropFirst().prefix(1)
            return "\(state ?? "?") in \(Self.text(of: "\(thread)/wchan"))"
        }
        return (["Process \(pid): \(states.joined(separator: ", "))"] + children.map { "\(ProcessTree(of: $0))" })
            .joined(separator: "\n")
    }

    private var threads: [String] {
        ((try? Folder.names(in: "/proc/\(pid)/task")) ?? []).map { "/proc/\(pid)/task/\($0)" }
    }

    /// Empty if the thread has ended meanwhile.
    private static func text(of path: String) -> String {
        String(decoding: (try? OpenFile.reading(path)?.read(upTo: 4096)) ?? [], as: UTF8.self)
    }
}
