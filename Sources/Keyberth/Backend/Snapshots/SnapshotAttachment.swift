import KeyberthSystem

#if canImport(FoundationEssentials)
public import FoundationEssentials
#else
public import Foundation
#endif

/// A file that comes and goes with a snapshot, such as a thumbnail. It is not encrypted.
public struct SnapshotAttachment: Hashable, Sendable {
    private enum Source: Hashable {
        case content(Data)
        case file(String)
    }

    package static let folder: String = "attachments"
    package static let limit: Int = 16 << 20

    private let source: Source

    fileprivate init(content: Data) { source = .content(content) }

    package init(storedAt path: String) { source = .file(path) }

    /// Takes a path as a snapshot names it, or returns nil if it could lead out of the folder.
    init?(relativePath: String, in parent: String) {
        let prefix: String = "\(Self.folder)/"
        let name: some Collection<UInt8> = relativePath.utf8.dropFirst(prefix.utf8.count)
        guard relativePath.utf8.starts(with: prefix.utf8), name.first.map(Self.isPlain) == true, name.count <= 255,
            name.allSatisfy({ Self.isPlain($0) || $0 == UInt8(ascii: ".") })
        else { return nil }
        self.init(storedAt: "\(parent)/\(relativePath)")
    }

    /// The file's absolute path, to give to an image loader. It is nil until the snapshot is published.
    public var path: String? { if case .file(let path) = source { path } else { nil } }

    /// Reads the content. Throws ``StoreError/Code/conflict`` if its snapshot has been replaced since it was read.
    public func data() async throws -> Data {
        try await performFileWork(on: path ?? "an attachment", within: .seconds(10)) { _ in try load() }
    }

    /// Reads the content on a thread that may block.
    package func load() throws -> Data {
        switch source {
        case .content(let content): return content
        case .file(let path):
            guard try FileStatus.of(Folder.parent(of: path))?.isLink != true else {
                throw StoreError(.damaged, "\(Folder.parent(of: path)) is a link, which is not followed. Remove it.")
            }
            guard let file = try OpenFile.reading(path) else {
                throw StoreError(.conflict, "The attachment went with its snapshot. Read the snapshot again.")
            }
            return Data(try file.readAll(limit: Self.limit, of: "attachment"))
        }
    }

    /// A random name. Only the extension comes from the app, for the image loaders that go by it.
    package static func newFileName(for name: String) -> String {
        let parts: [Substring] = name.split(separator: ".")
        guard parts.count > 1, let suffix = parts.last, suffix.utf8.count <= 8, suffix.utf8.allSatisfy(isPlain) else {
            return Generation().description
        }
        return "\(Generation()).\(suffix)"
    }

    var relativePath: String? { path.map { "\(Self.folder)/\(Folder.lastComponent(of: $0))" } }

    private static func isPlain(_ byte: UInt8) -> Bool {
        (0x30...0x39).contains(byte) || (0x61...0x7A).contains(byte | 0x20)
    }
}

extension WidgetSnapshot {
    /// Adds or replaces an attachment of at most 16 MiB. `name` is a relative path with no `.` or `..` in it.
    ///
    /// Only the preferences backend holds attachments. The others refuse the snapshot.
    public mutating func attach(_ content: Data, as name: String) throws {
        let name: String = try Text.identifier(name, of: "attachment's name")
        let steps: [String] = name.utf8.split(separator: UInt8(ascii: "/"), omittingEmptySubsequences: false)
            .map { String(decoding: $0, as: UTF8.self) }
        guard !steps.contains(where: ["", ".", ".."].contains) else {
            throw StoreError(
                .invalidInput,
                "The attachment's name \(Text.quoted(name)) does not stay in its folder. Use one like thumbnail.png.")
        }
        try Limits.check(content.count, of: "attachment", against: SnapshotAttachment.limit)
        attachments[name] = SnapshotAttachment(content: content)
    }

    /// Takes an attachment off, if it is there.
    public mutating func detach(_ name: String) { attachments[name] = nil }
}
