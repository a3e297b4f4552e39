@testable import Keyberth
@testable import KeyberthAudit

/// The plain files in which other programs keep credentials.
extension FuzzTarget {
    static let plainTargets: [FuzzTarget] = [
        envFile,
        plain("audit-env", named: ".env", seeds: variables, "API_TOKEN=abcdef0123456789\u{C}\nNAME=walks\n"),
        plain(
            "audit-ini", named: "credentials",
            seeds: "; a\r\n[default]\r\nregion = eu\r\naws_secret_access_key = wJalrXUtnFEMIK7MDENG\r\n",
            "[remote \"a\"]\n\turl = https://ada:hunter22@example.com/a\n\tpassword: \"a;b\" # c\nlist =\n  one\n  two\n",
            "//registry.example.com/:_authToken=abcdef0123456789\nfund=false\n"),
        plain(
            "audit-properties", named: "app.properties",
            seeds: "! a\ndb.user ada\ndb.password=hunter\\\n  22\\u0041\napi\\ token : abcdef0123456789\n"),
        plain(
            "audit-git", named: ".git-credentials",
            seeds: "https://ada:hunter%2222@example.com\nhttps://example.org:8443/a\nhttps://:abcdef0123@example.net\n"),
        plain(
            "audit-android", named: "prefs.xml",
            seeds: """
                <?xml version='1.0' encoding='utf-8' standalone='yes' ?>
                <map>
                    <string name="auth_token">abc&amp;def&#48;123456789</string> <!-- a -->
                    <int name="pin" value="1234" /><boolean name="seen" value="true" /><null name="n" />
                    <set name="passwords"><string>hunter22</string><string><![CDATA[a<b]]></string></set>
                </map>
                """),
        plain(
            "audit-netrc", named: ".netrc",
            seeds:
                "machine example.com login ada password \"hunter 22\"\nmacdef init\ncd a\n\ndefault\n password x1y2\n"),
        plain(
            "audit-pgpass", named: ".pgpass", seeds: "# a\ndb.example.com:5432:*:ada:hun\\:ter22\n*:*:walks:bo:x1y2\n"),
        plain(
            "audit-pem", named: "key.pem",
            seeds: "-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5LCBvbmx5IGEgc2VlZA==\n-----END PRIVATE KEY-----\n"),
    ]

    private static let variables: String =
        "# a\nexport NAME=walks # b\r\nAPI_TOKEN=\"abcdef\\n0123456789\"\nDB_PASSWORD='hunter\n22'\nHOME_URL=${HOME}/a\nNONE=\n"

    private static let envFile: FuzzTarget = FuzzTarget(name: "env-file") {
        texts(variables) + [[0xFF, 0xFE] + "A=1\n".utf8.flatMap { [$0, 0] }]
    } run: { bytes in
        let assignments: [EnvFile.Assignment] = try EnvFile(bytes).unambiguousAssignments()
        try require("a name has one value, and could be a variable's") {
            Set(assignments.map(\.name)).count == assignments.count
                && assignments.allSatisfy { !$0.name.isEmpty && !$0.name.utf8.contains { $0 == 0 || $0 == 0x3D } }
        }
    }

    /// The file's name and its content together choose the format, as they do for the command.
    private static func plain(_ name: String, named fileName: String, seeds: String...) -> FuzzTarget {
        FuzzTarget(name: name) {
            for seed in seeds {
                var file: PlainFile = try PlainFile(parsing: Array(seed.utf8), named: fileName, of: "seed")
                try require("a seed holds a credential") { try !file.markCredentials().isEmpty }
            }
            return seeds.map { Array($0.utf8) }
        } run: { bytes in
            var file: PlainFile = try PlainFile(parsing: bytes, named: fileName, of: "input")
            let matches: [CredentialAudit.Match] = try file.markCredentials()
            try require("each credential has a name of its own") { Set(matches.map(\.name)).count == matches.count }
            guard !matches.isEmpty, !file.root.isCredential, matches.allSatisfy({ $0.obstacle == nil }) else { return }
            let rewritten: [UInt8] = try file.rewritten(of: "input")
            try require("a move takes something out") {
                rewritten.count < bytes.count || bytes.starts(with: "bplist".utf8)
            }
            guard let text = Text.utf8(from: bytes), let left = Text.utf8(from: rewritten),
                case .read(let reader) = FileFormat(of: bytes, text: text, named: fileName),
                (try? PlainFile(parsing: bytes, of: "input")) == nil
            else { return }
            var budget: AuditBudget = AuditBudget(forFileOf: bytes.count, subject: "output")
            try require("the file is still of its format after a move") {
                _ = try reader.values(in: left, of: "output", budget: &budget)
                return true
            }
        }
    }
}
