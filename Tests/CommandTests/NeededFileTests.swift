import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@testable import Keyberth

/// What opens a store must not be put inside it.
@Suite struct NeededFileTests {
    private func expectKept(_ name: String, in folder: String, by shell: Shell, _ options: String...) async throws {
        let file = URL(filePath: "\(folder)/\(name)")
        let before = try Data(contentsOf: file)
        for command in [
            ["file", "protect", folder], ["file", "put", name, "--folder", folder],
            ["file", "delete", name, "--folder", folder],
        ] {
            try await shell.run(options + command, input: [1]).fails(2, saying: "needs to read")
        }
        #expect(try Data(contentsOf: file) == before)
    }

    @Test func theFilesOnTheCommandLineStay() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init", shell.passphrase).succeeds()
        let phrase = try shell.sandbox.write("open sesame\n", to: "a/phrase")
        try await expectKept("phrase", in: "\(shell.home)/a", by: shell, "--passphrase-file", phrase)
        let own = try shell.sandbox.write(#"{"sessions": {"key": "passphrase"}}"#, to: "b/own.json")
        try await expectKept("own.json", in: "\(shell.home)/b", by: shell, "--config", own)
    }

    @Test func aKeyringsFileStays() async throws {
        let shell = try Shell()
        let folder = "\(URL(filePath: shell.sandbox.dataFolder).deletingLastPathComponent().path)/keyrings"
        try shell.sandbox.write("keys", to: "\(folder)/login.keyring")
        try await expectKept("login.keyring", in: folder, by: shell)
    }

    @Test func aKeyThatIsNotMadeYetKeepsItsName() async throws {
        let shell = try Shell()
        try await shell.run("file", "put", "vault.key", "--folder", shell.sandbox.keyFolder, input: "x").fails(2)
        try await shell.run("secret", "set", "pin", input: "1").succeeds()
    }

    @Test func theDatabasesPasswordFileStays() async throws {
        let (running, shell) = (try await Backend.postgres.start(), try Shell())
        let file = try running.sandbox.write("db:5432:walks:ada:q8Zk2Lw9Xc4Vb7Nm\n", to: "db/.pgpass")
        shell.environment = running.sandbox.environment.merging(["KEYBERTH_APP": Sandbox.app, "PGPASSFILE": file]) {
            $1
        }
        try await expectKept(".pgpass", in: "\(running.sandbox.home.path)/db", by: shell)
        try await shell.run("audit", file, "--move").fails(2, saying: "needed to open the store")
        shell.environment["PGPASSFILE"] = nil
        try await shell.run("audit", file, "--move").succeeds()
    }

    @Test(arguments: [
        "postgresql://db/d?sslmode=require&passfile=%2Fa%20b/c", #"host=db passfile = '/a b/c' dbname=passfile"#,
        #"passfile=/a\ b/c"#,
    ])
    func aFileInAConnectionStringIsFound(_ text: String) {
        #expect(ConnectionString.values(of: ["passfile"], in: text) == ["/a b/c"])
    }
}
