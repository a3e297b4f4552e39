import Keyberth
import KeyberthSystem

extension Command {
    static let secretImport: Command = Command(
        name: "secret import", operands: ["FILE"],
        options: [replace, .protection, .portable, .service, .group, .prompt],
        summary: "Store each variable of a .env file as a secret: all of them, or none.",
        details: "Nothing in the file is expanded or run, and a line that could be read in two ways is refused. "
            + "The file stays as it is. A FILE of - is standard input.", run: importSecrets)

    private static let replace: Option = Option(
        name: "--replace", help: "Replace the secrets that have another value than the file gives.")
    /// They go in one commit.
    private static let mostVariables: Int = 1000

    @Sendable private static func importSecrets(_ call: Invocation) async throws {
        let options: SecretOptions = SecretOptions(
            protection: try call.protection(), thisDeviceOnly: call.arguments.has(.portable) ? false : nil)
        let assignments: [EnvFile.Assignment] = try readAssignments(from: call.operands[0])
        let items: SecretItems = try await call.secretItems(in: call.openStores())
        var (added, replaced, unchanged): ([String], [String], [String]) = ([], [], [])
        var expiring: [String] = []
        var changes: [SecretItems.Replacement] = []
        for assignment in assignments {
            let id: SecretID = try call.secretID(assignment.name, in: items)
            var old: StoredSecret?
            do {
                old = try await call.readSecret(id, from: items).get()
                if old?.details.expiresAt != nil { expiring.append(assignment.name) }
                if old?.value == assignment.value {
                    unchanged.append(assignment.name)
                    if options == SecretOptions() { continue }
                } else if old == nil {
                    added.append(assignment.name)
                } else {
                    replaced.append(assignment.name)
                }
            } catch let error as StoreError where error.code == .damaged && call.arguments.has(replace) {
                replaced.append(assignment.name)
            }
            changes.append(SecretItems.Replacement(assignment.value, for: id, over: old))
        }
        guard replaced.isEmpty || call.arguments.has(replace) else {
            throw StoreError(
                .conflict,
                "Nothing was stored, because the file would change \(some(replaced)). --replace allows that.")
        }
        // A keyring takes the secrets one by one.
        try DeferredSignals.begin { _ in }
        let outcome: Result<Void, any Error> = await Task { [changes] in
            try await items.saveTogether(changes, options: options)
        }.result
        DeferredSignals.end()
        try outcome.get()

        var warnings: [String] = warnings(about: assignments, in: items)
        if !expiring.isEmpty {
            warnings.append(
                "The earlier expiry still holds for \(some(expiring)). `secret set --reset expiry` ends it.")
        }
        if !call.wantsJSON { for warning in warnings { Console.note("keyberth: warning: \(warning)") } }
        try call.confirm(
            JSON([
                "added": .array(added.map(JSON.string)), "replaced": .array(replaced.map(JSON.string)),
                "unchanged": .array(unchanged.map(JSON.string)),
                "warning": warnings.isEmpty ? nil : .string(warnings.joined(separator: " ")),
            ]), "Secrets: \(added.count) added, \(replaced.count) replaced, \(unchanged.count) unchanged.")
    }

    private static func readAssignments(from path: String) throws -> [EnvFile.Assignment] {
        var bytes: [UInt8]
        do {
            bytes =
                path == "-"
                ? try Console.readSecret(of: ".env file").revealBytes()
                : try OpenFile.stream(path).readAll(limit: Limits.secret, of: ".env file")
        } catch let error as SystemError {
            throw usageError(error.description)
        }
        defer { Secret.wipe(&bytes) }
        let assignments: [EnvFile.Assignment]
        do { assignments = try EnvFile(bytes).unambiguousAssignments() } catch let error as StoreError {
            throw usageError("Nothing was stored. \(error.message)")
        }
        guard !assignments.isEmpty else { throw usageError("The file has no line NAME=VALUE, so nothing was stored.") }
        guard assignments.count <= mostVariables else {
            throw StoreError(
                .tooLarge, "The file has over \(mostVariables) variables, so nothing was stored. Split it.")
        }
        return assignments
    }

    private static func warnings(about assignments: [EnvFile.Assignment], in items: SecretItems) -> [String] {
        let unexpanded: [String] = assignments.filter(\.looksExpandable).map { "line \($0.line)" }
        let encoded: [String] = assignments.filter { items.encodes($0.value) }.map { "line \($0.line)" }
        return [
            unexpanded.isEmpty
                ? nil : "Nothing is expanded, so the $ was stored as it is written in \(some(unexpanded)).",
            encoded.isEmpty
                ? nil
                : "Other clients of the store, such as secret-tool, will see an encoded value for \(some(encoded)).",
        ].compactMap { $0 }
    }

    private static func some(_ names: [String]) -> String {
        names.prefix(10).joined(separator: ", ") + (names.count > 10 ? " and \(names.count - 10) more" : "")
    }
}
