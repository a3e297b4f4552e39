/// The assignments of a `.env` file. Nothing in it is expanded or run.
///
/// The format has no standard. What shells, Docker Compose and the dotenv libraries agree on is read, and a line whose
/// meaning depends on the reader is a fault. Reading goes on after a fault.
package struct EnvFile: Sendable {
    package struct Assignment: Sendable {
        /// Counted from 1. A value of several lines has the number of its first.
        package let line: Int
        package let name: String
        package let value: Secret
        /// Whether it holds `$NAME`, `${` or `$(` outside single quotes, which other readers would replace.
        package let looksExpandable: Bool
        /// Whether it has no quotes and a comment follows, which `docker --env-file` takes for a part of it.
        package var endsAtComment: Bool = false
    }

    /// A line that cannot be read for certain.
    package struct Fault: Error, Sendable {
        package let line: Int
        /// It completes "Line 3 …", names the remedy, and holds nothing from the file.
        package let reason: String
        /// The name and the rest of the line as it is written, if the line starts like an assignment.
        package let literal: Assignment?
        /// The name, if the line is `export NAME` and the file has given that name no value.
        package var exportedName: String?
    }

    /// In the file's order. A name may come more than once.
    package let assignments: [Assignment]
    package let faults: [Fault]

    /// Takes UTF-8 or UTF-16, with any line endings. It throws only if the bytes are broken UTF-16.
    package init(_ bytes: [UInt8]) throws {
        guard var text = Text.utf8(from: bytes) else {
            throw StoreError(.invalidInput, "The file looks like UTF-16, but is not valid. Save it as UTF-8.")
        }
        defer { Secret.wipe(&text) }
        var scanner: EnvScanner = EnvScanner(text)
        var (assignments, faults): ([Assignment], [Fault]) = ([], [])
        while !scanner.isAtEnd {
            do {
                if let assignment = try scanner.next() { assignments.append(assignment) }
            } catch {
                faults.append(error)
            }
        }
        self.assignments = assignments
        self.faults = faults
    }

    /// Each name once. Throws if there is a fault, or if a name has two values.
    package func unambiguousAssignments() throws -> [Assignment] {
        var problems: [(line: Int, reason: String)] = faults.map { ($0.line, $0.reason) }
        var first: [String: Assignment] = [:]
        for assignment in assignments {
            if let earlier = first[assignment.name] {
                guard earlier.value != assignment.value else { continue }
                problems.append((assignment.line, "gives the name of line \(earlier.line) another value. Remove one."))
            } else {
                first[assignment.name] = assignment
            }
        }
        guard !problems.isEmpty else { return first.values.sorted { $0.line < $1.line } }
        let byReason: [[(line: Int, reason: String)]] = Dictionary(grouping: problems, by: \.reason).values
            .sorted { $0[0].line < $1[0].line }
        let sentences: [String] = byReason.prefix(5).map { alike in
            let others: String = alike.dropFirst().prefix(9).map { "line \($0.line)" }.joined(separator: ", ")
            return "Line \(alike[0].line) \(alike[0].reason)" + (others.isEmpty ? "" : " The same goes for \(others).")
        }
        let total: [String] = problems.count > 5 ? ["In all, \(problems.count) lines need mending."] : []
        throw StoreError(.invalidInput, (sentences + total).joined(separator: " "))
    }
}
