import KeyberthPluginKit

@testable import Keyberth
@testable import KeyberthFiles
@testable import KeyberthSealing
@testable import KeyberthTPM

/// Keys, as people type them and as they are kept.
extension FuzzTarget {
    static let keyTargets: [FuzzTarget] = [recoveryCode, keyFile, tpmHandle, fileKey, filePublicKey]

    private static let recoveryCode: FuzzTarget = FuzzTarget(name: "recovery-code") {
        let text: String = RecoveryCode().text.revealText() ?? ""
        return texts(text, " \(text.lowercased())\r\n") + [[0xFF, 0xFE] + text.utf8.flatMap { [$0, 0] }]
    } run: { bytes in
        let code: RecoveryCode = try RecoveryCode(typed: Secret(bytes: bytes))
        try require("a code reads back as shown") { try RecoveryCode(typed: code.text).privateKey == code.privateKey }
    }

    private static let keyFile: FuzzTarget = FuzzTarget(name: "key-file") {
        let digits: String = String(repeating: "5aF0", count: 16)
        return texts("\(digits)\n", "\u{FEFF}\(digits)\r\n") + [Array(0..<32)]
    } run: { bytes in
        guard let key = KeyFile.key(in: bytes) else { return }
        try require("a key has its size, and reads back as written") {
            key.count == Sodium.keySize && KeyFile.key(in: Array(Hex.encode(key.revealBytes()).utf8)) == key
        }
    }

    private static let tpmHandle: FuzzTarget = FuzzTarget(name: "tpm-handle") {
        texts(SealedObject(parent: Array(0..<34), publicPart: Array(0..<80), privatePart: Array(0..<160)).handle)
    } run: { bytes in
        let object: SealedObject = try SealedObject(handle: String(decoding: bytes, as: UTF8.self))
        try require("a handle reads back as written") {
            try SealedObject(handle: object.handle).handle == object.handle
        }
    }

    private static let fileKey: FuzzTarget = FuzzTarget(name: "file-key") {
        [ClassKey().record.revealBytes()]
    } run: { bytes in
        let key: ClassKey = try ClassKey(record: Secret(bytes: bytes))
        try require("a key reads back as written") { try ClassKey(record: key.record).wrapping == key.wrapping }
    }

    private static let filePublicKey: FuzzTarget = FuzzTarget(name: "file-public-key") {
        let file: PublicKeyFile = PublicKeyFile(try Scratch.context())
        try waitFor { try await file.write(ClassKey().wrapping) }
        return try files(file.path)
    } run: { bytes in
        let file: PublicKeyFile = PublicKeyFile(try Scratch.context())
        try Scratch.write(bytes, to: file.path)
        guard let key = try waitFor({ try await file.read() }) else { return }
        try require("a key that passes its check has its size") { key.id.count == 16 && key.publicKey.count == 32 }
    }
}
