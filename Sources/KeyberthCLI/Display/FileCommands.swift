#if Sodium
import Keyberth
import KeyberthFiles
import KeyberthSystem

extension Command {
    static let fileCommands: [Command] = [
        Command(
            name: "file put", operands: ["NAME"], options: [.protection, folder, .requireValue],
            summary: "Encrypt standard input into a protected file.",
            details: "Without --protection, a file that is replaced keeps its class.", run: put),
        Command(
            name: "file get", operands: ["NAME"], options: [folder],
            summary: "Decrypt a protected file to standard output.",
            details: "The content is streamed, so only exit code 0 shows that it is whole."
        ) { call in
            let files: ProtectedFiles = try await files(call)
            let reader: ProtectedFileReader = try await files.open(call.operands[0])
                .required("protected file \(Text.quoted(call.operands[0])) in \(files.folder) (--folder names another)")
            while case let piece = try await reader.readBytes(), !piece.isEmpty { try Console.write(piece) }
        },
        Command(
            name: "file delete", operands: ["NAME"], options: [folder],
            summary: "Remove a protected file, if there is one."
        ) { call in
            try await files(call).remove(call.operands[0])
            try call.report(JSON(["name": .string(call.operands[0])]))
        },
        Command(
            name: "file protect", operands: ["DIR"], options: [.protection, excludeFromBackups],
            summary: "Encrypt a folder's files in place, or change their class.",
            details:
                "Without --protection, plain files get afterFirstUnlock and protected files keep their class. "
                + "Each is verified before it replaces the old one. After a kill, run it again. Read them with `file get NAME --folder DIR`.",
            run: protect),
    ]

    private static let folder: Option = Option(
        name: "--folder", value: "DIR", help: "The folder of the files. The default is in the app's data folder.")
    private static let excludeFromBackups: Option = Option(
        name: "--exclude-from-backups", help: "Also mark the folder with a CACHEDIR.TAG.")

    private static func files(_ call: Invocation) async throws -> ProtectedFiles {
        ProtectedFiles(try await call.openStores(), folder: call.arguments.value(of: folder))
    }

    @Sendable private static func put(_ call: Invocation) async throws {
        let given: Protection? = try call.protection()
        let (files, name): (ProtectedFiles, String) = (try await files(call), call.operands[0])
        let protection: Protection = if let given { given } else { try await files.keptProtection(of: name) }
        let writer: ProtectedFileWriter = try await files.create(name, protection: protection)
        try Console.announceReading("file")
        var size: Int = 0
        var warning: String?
        while true {
            let piece: [UInt8] = try StandardStream.input.read(upTo: ProtectedFileReader.pieceSize)
            if size == 0 { warning = try call.checkInput(piece, of: "file") }
            try await writer.write(bytes: piece)
            size += piece.count
            if piece.count < ProtectedFileReader.pieceSize { break }
        }
        try await writer.close()
        try call.report(
            JSON(["name": .string(name), "protection": .string(protection.description), "bytes": JSON(size)]),
            warning: warning)
    }

    /// The library knows its own folders, but not the files that the command line names.
    private static func refuseOwnInputs(of call: Invocation, in folder: String) throws {
        for option in [Option.config, .passphraseFile] {
            guard let file = try? call.arguments.value(of: option).map(Folder.resolve),
                let folder = try? Folder.resolve(folder),
                file.utf8.starts(with: "\(folder)/".utf8)
            else { continue }
            throw usageError(
                "The folder holds the file given to \(option.name), which is needed to open protected files. Move it out first."
            )
        }
    }

    @Sendable private static func protect(_ call: Invocation) async throws {
        let protection: Protection? = try call.protection()
        let files: ProtectedFiles = ProtectedFiles(try await call.openStores(), folder: call.operands[0])
        try refuseOwnInputs(of: call, in: files.folder)
        let bar: ProgressBar = ProgressBar("Protecting")
        defer { bar.finish() }
        let report: ProtectReport = try await files.protect(as: protection, progress: bar.show)
        bar.finish()
        if call.arguments.has(excludeFromBackups) { try await files.setExcludedFromBackups(true) }
        if !call.wantsJSON {
            for item in report.skipped { Console.note("Skipped \(Text.quoted(item.name)): \(item.reason)") }
            for failure in report.failures { Console.note("Failed \(Text.quoted(failure.name)): \(failure.error)") }
        }
        try call.report(
            JSON([
                "total": JSON(report.total), "succeeded": JSON(report.succeeded), "failed": JSON(report.failures.count),
                "failures": .array(report.failures.map { JSON(["name": .string($0.name), "error": $0.error.json]) }),
                "skipped": report.skipped.json,
            ]), text: "total \(report.total), succeeded \(report.succeeded), failed \(report.failures.count)")
        if !report.failures.isEmpty { throw Exit(code: .failure) }
    }
}
#endif
