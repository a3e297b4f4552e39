#if Sodium
import Keyberth
import KeyberthFiles
import KeyberthSystem

extension Command {
    static let folderCommands: [Command] = [
        Command(
            name: "file protect", operands: ["DIR"], options: [.protection, excludeFromBackups, dryRun],
            summary: "Encrypt a folder's files in place, or change their class.",
            details:
                "Stop the programs that use the folder first. "
                + "Without --protection, plain files get afterFirstUnlock and protected files keep their class. "
                + "Each is verified before it replaces the old one. After a kill, run it again. "
                + "Read them with `file get NAME --folder DIR`, or undo it with `file unprotect DIR`."
        ) { call in
            let protection: Protection? = try call.protection()
            let files: ProtectedFiles = ProtectedFiles(try await call.openStores(), folder: call.operands[0])
            try await convert(call, title: "Protecting") { isDryRun, progress in
                if isDryRun { return try await files.previewProtect(as: protection, progress: progress) }
                let report: ProtectReport = try await files.protect(as: protection, progress: progress)
                if call.arguments.has(excludeFromBackups) { try await files.setExcludedFromBackups(true) }
                return report
            }
        },
        Command(
            name: "file unprotect", operands: ["DIR"], options: [dryRun],
            summary: "Decrypt a folder's protected files in place.",
            details: "They become plain files that only you can read. Each is verified before it replaces the "
                + "protected one. After a kill, run it again."
        ) { call in
            let files: ProtectedFiles = ProtectedFiles(try await call.openStores(), folder: call.operands[0])
            try await convert(call, title: "Decrypting") { isDryRun, progress in
                try await isDryRun ? files.previewUnprotect(progress: progress) : files.unprotect(progress: progress)
            }
        },
    ]

    private static let excludeFromBackups: Option = Option(
        name: "--exclude-from-backups", help: "Also mark the folder with a CACHEDIR.TAG.")
    private static let dryRun: Option = Option(
        name: "--dry-run", help: "Name the files that would change or fail, and change nothing.")

    private static func convert(
        _ call: Invocation, title: String,
        work: (_ isDryRun: Bool, _ progress: @Sendable (WorkProgress) -> Void) async throws -> ProtectReport
    ) async throws {
        let isDryRun: Bool = call.arguments.has(dryRun)
        let bar: ProgressBar = ProgressBar(isDryRun ? "Checking" : title)
        defer { bar.finish() }
        let report: ProtectReport = try await work(isDryRun, bar.show)
        bar.finish()
        if call.wantsJSON {
            try call.report(report.json(isDryRun: isDryRun))
        } else {
            try report.print(isDryRun: isDryRun)
        }
        if !report.failures.isEmpty { throw Exit(code: .failure) }
    }
}

extension ProtectReport {
    fileprivate func json(isDryRun: Bool) -> JSON {
        JSON([
            "total": JSON(total), "succeeded": JSON(succeeded), "failed": JSON(failures.count),
            "failures": .array(failures.map { JSON(["name": .string($0.name), "error": $0.error.json]) }),
            "skipped": skipped.json, "changed": .array(changed.map(JSON.string)), "dryRun": .bool(isDryRun),
        ])
    }

    fileprivate func print(isDryRun: Bool) throws {
        let (skip, fail): (String, String) = isDryRun ? ("Would skip", "Would fail") : ("Skipped", "Failed")
        for item in skipped { Console.note("\(skip) \(Text.quoted(item.name)): \(item.reason)") }
        for failure in failures { Console.note("\(fail) \(Text.quoted(failure.name)): \(failure.error)") }
        guard isDryRun else {
            return try Console.print("total \(total), succeeded \(succeeded), failed \(failures.count)")
        }
        for name in changed { try Console.print(Text.printable(name)) }
        Console.note("Dry run: total \(total), would change \(changed.count), would fail \(failures.count).")
    }
}
#endif
