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
            name: "file list", options: [folder], summary: "List the protected files, without opening them.",
            details:
                "Each line has a name, a class and the bytes of content, with tabs between. A file that is not "
                + "encrypted has \"plain\" for its class. It works while the store is locked.",
            run: list),
    ]

    private static let folder: Option = Option(
        name: "--folder", value: "DIR", help: "The folder of the files. The default is in the app's data folder.")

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

    @Sendable private static func list(_ call: Invocation) async throws {
        // The app's own folder is made by the first write, but one that is named and missing is a slip.
        if let path = call.arguments.value(of: folder),
            (try? FileStatus.of(path, followingLinks: true))?.isFolder != true
        {
            throw usageError("There is no folder \(Text.quoted(path)). Check the path.")
        }
        let found: [FileListing] = try await files(call).list()
        if call.wantsJSON {
            try call.report(.array(found.map(\.json)))
        } else {
            for file in found {
                if let error = file.error { Console.note("Failed \(Text.quoted(file.name)): \(error)") }
                guard let size = file.size else { continue }
                try Console.print("\(Text.printable(file.name))\t\(file.protection?.description ?? "plain")\t\(size)")
            }
            if found.contains(where: \.isNameHashed) {
                Console.note("A name that is no path, such as ../x, shows as its hash. Open the file by its own name.")
            }
        }
        if found.contains(where: { $0.error != nil }) { throw Exit(code: .failure) }
    }
}

extension FileListing {
    fileprivate var json: JSON {
        JSON([
            "name": .string(name), "protection": protection.map { .string($0.description) } ?? .null,
            "bytes": size.map { JSON($0) }, "nameIsHashed": isNameHashed ? .bool(true) : nil, "error": error?.json,
        ])
    }
}
#endif
