import Keyberth

/// What kind of file something is, by its content and then by its name.
enum FileFormat {
    /// A property list or JSON, which ``PlainFile`` parses itself.
    case builtIn
    case read(by: any FormatReader)
    /// One that is not read. The text completes "The file is …".
    case other(String)

    private static let signatures: KeyValuePairs<String, [UInt8]> = [
        "an SQLite database": Array("SQLite format 3\0".utf8), "Android's binary XML": Array("ABX\0".utf8),
        "a ZIP archive": [0x50, 0x4B, 3, 4], "a gzip archive": [0x1F, 0x8B], "a PDF document": Array("%PDF-".utf8),
        "a KeePass database": [0x03, 0xD9, 0xA2, 0x9A], "a Java key store": [0xFE, 0xED, 0xFE, 0xED],
        "a program": [0x7F] + "ELF".utf8, "a protected file": [0x89] + "KBFILE\n".utf8,
        "UTF-32 text": [0xFF, 0xFE, 0, 0], "rich text": Array("{\\rtf".utf8),
    ]
    private static let extensions: KeyValuePairs<String, [String]> = [
        "YAML": [".yml", ".yaml"], "a table": [".csv", ".tsv"], "HCL": [".hcl", ".tf", ".tfvars"],
        "Markdown": [".md"], "a script": [".sh", ".py", ".js", ".rb", ".php"],
    ]

    /// `text` is nil for broken UTF-16, and `name` is in lower case.
    init(of bytes: [UInt8], text: [UInt8]?, named name: String) {
        if bytes.starts(with: "bplist".utf8) {
            self = .builtIn
        } else if let known = Self.signatures.first(where: { bytes.starts(with: $0.value) }) {
            self = .other(known.key)
        } else if let text, !text.contains(where: { $0 < 0x09 || (0x0E..<0x1A).contains($0) }) {
            self = Self.markup(text, named: name) ?? Self.lines(text, named: name)
        } else {
            self = .other("binary data")
        }
    }

    private static func markup(_ text: [UInt8], named name: String) -> FileFormat? {
        if text[...].trimmed.starts(with: "<") {
            var xml: XMLScanner = XMLScanner(text, subject: "file", format: "XML")
            guard let root = try? xml.openingTag().name, root != "plist" else { return .builtIn }
            return root == "map"
                ? .read(by: SharedPrefsXML()) : .other("XML other than a property list or shared_prefs")
        }
        if name.hasSuffix(".json") || name.hasSuffix(".plist") { return .builtIn }
        // A line of .npmrc starts as a comment in JSON does.
        guard let first = Lines(text).first(where: { !$0.content.starts(with: "//") })?.content else { return nil }
        if first.starts(with: "[["), first.dropFirst(2).first?.isLowercase == true { return .other(INIFile.toml) }
        let isList: Bool = first.starts(with: "[") && (INILine.section(first) == nil || first.holds("{"))
        return isList || first.starts(withAnyOf: ["{", "/*"]) ? .builtIn : nil
    }

    private static func lines(_ text: [UInt8], named name: String) -> FileFormat {
        if let known = extensions.first(where: { $0.value.contains(where: name.hasSuffix) }) {
            return .other(known.key)
        }
        if name.hasPrefix(".env") || name.hasSuffix(".env") { return .read(by: Variables()) }
        if text.starts(with: "#!".utf8) { return .other("a script") }
        if name.hasSuffix(".properties") { return .read(by: INIFile(isProperties: true)) }
        guard let first = Lines(text).first(where: { !$0.isComment })?.content else { return .read(by: INIFile()) }
        if KeyFile.recognizes(text, startingWith: first) { return .read(by: KeyFile()) }
        if name.hasSuffix("netrc") || Netrc.recognizes(first) { return .read(by: Netrc()) }
        if name.hasSuffix("pgpass") || PasswordFile.recognizes(first) { return .read(by: PasswordFile()) }
        if AddressList.recognizes(first) { return .read(by: AddressList()) }
        let isINI: Bool = [".ini", ".cnf", ".toml", "npmrc"].contains(where: name.hasSuffix)
        return .read(by: !isINI && Variables.recognizes(text, startingWith: first) ? Variables() : INIFile())
    }
}
