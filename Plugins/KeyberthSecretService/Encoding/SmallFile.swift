#if SecretService
import Keyberth
import KeyberthPluginKit

/// What this backend keeps in a JSON file of its own: one object, with its `format`.
protocol SmallFile: Codable {
    var format: Int { get }
}

private struct AnySmallFile: Decodable {
    let format: Int
}

extension SmallFile {
    /// Nil if the file is missing or damaged. It blocks. `subject` completes "The … in PATH has format".
    static func read(_ path: String, of subject: String) throws -> Self? {
        guard let bytes = try OpenFile.reading(path)?.read(upTo: 1 << 16),
            let json = try? JSONText(parsing: bytes, of: subject),
            let format = try? json.decode(AnySmallFile.self, of: subject).format
        else { return nil }
        guard format <= 1 else { throw StoreError.newerFormat("\(subject) in \(path)", version: format) }
        return try? json.decode(Self.self, of: subject)
    }

    func bytes() throws -> [UInt8] { try JSONText(encoding: self, of: "file").bytes + [0x0A] }
}
#endif
