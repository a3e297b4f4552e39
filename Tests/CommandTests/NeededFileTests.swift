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

    @Test func aPassphraseThatIsNeededTwiceIsReadOnce() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init", shell.passphrase).succeeds()
        for command in ["export", "import"] {
            try await shell.run(command, "\(shell.home)/backup", "--passphrase-file=/dev/stdin", input: "open sesame")
                .succeeds()
        }
    }

    @Test func anEmptyVariableNamesNoFile() async throws {
        let shell = try Shell()
        try shell.sandbox.write("text", to: "papers/note")
        try await shell.script(#"cd "$HOME/papers" && KEYBERTH_CONFIG= "$0" file protect ."#).succeeds()
    }

    @Test(arguments: [
        "postgresql://u:a%40b@db/d", "postgres://db/d?password=a%40b", "host=db password='a@b'",
        "postgres://u:a%40b@db?user=c@d",
    ])
    func aPasswordInAConnectionStringIsFound(_ text: String) {
        #expect(ConnectionString.passwords(in: text).contains("a@b"))
        let marked = text.replacing(/a(?=%40|@)/, with: "\u{301}a")
        #expect(ConnectionString.passwords(in: marked).contains("\u{301}a@b"))
    }

    @Test func aKeyringsFileStays() async throws {
        let shell = try Shell()
        let folder = "\(URL(filePath: shell.sandbox.dataFolder).deletingLastPathComponent().path)/keyrings"
        try shell.sandbox.write("[1]\nsecret=q8Zk2Lw9Xc4Vb7Nm\n", to: "\(folder)/login.keyring")
        try await shell.run("audit", "\(folder)/login.keyring", "--move").fails(2, saying: "needed to open the store")
        try await expectKept("login.keyring", in: folder, by: shell)
    }

    @Test func aKeePassDatabaseIsSkippedWhereItMayBeTheKeyring() async throws {
        let running = try await Backend.keyring.start()
        let file = URL(filePath: try running.sandbox.write("", to: "papers/passwords.kdbx"))
        let start = Data([0x03, 0xD9, 0xA2, 0x9A, 0x67, 0xFB, 0x4B, 0xB5])
        try start.write(to: file)
        let outcome = try await running.sandbox.keyberth("file", "protect", file.deletingLastPathComponent().path)
        #expect(outcome.status == 0 && outcome.errors.contains("KeePass"))
        #expect(try Data(contentsOf: file) == start)
    }

    @Test func anExportAmongTheFilesOpensThemAfterTheVaultIsLost() async throws {
        let shell = try Shell()
        let (folder, backup) = ("\(shell.home)/papers", "\(shell.home)/papers/backup")
        try shell.sandbox.write("open sesame\n", to: "passphrase.txt")
        try await shell.run("file", "put", "note", "--folder", folder, "--protection", "B", input: "text").succeeds()
        try await shell.run("export", backup, "--include-device-only", shell.passphrase).succeeds()
        try await shell.run("file", "protect", folder).succeeds()
        try await shell.script("rm '\(shell.vault)'*").succeeds()
        try await shell.run("import", backup, shell.passphrase).fails(6, saying: "device.key and files-vault.pub away")
        let (data, keys) = (shell.sandbox.dataFolder, shell.sandbox.keyFolder)
        try await shell.script("rm '\(data)/vault.exists' '\(keys)/device.key' '\(keys)/files-vault.pub'").succeeds()
        try await shell.run("import", backup, shell.passphrase).succeeds()
        try await shell.run("unlock").succeeds()
        #expect(try await shell.run("file", "get", "note", "--folder", folder).output == "text")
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
        shell.environment["PGPASSFILE"] = ""
        let usual = try running.sandbox.write("db:5432:walks:ada:q8Zk2Lw9Xc4Vb7Nm\n", to: ".pgpass")
        try await shell.run("audit", usual, "--move").fails(2)
        try running.sandbox.write("[walks]\r\npassfile=\(file)\r\n", to: ".pg_service.conf")
        try await shell.run("audit", file, "--move").fails(2)

        let variables = try running.sandbox.write("PGPASSWORD=Zx81kqPw7Lw9Xc4V\n", to: "shop.env")
        shell.environment["PGPASSWORD"] = "Zx81kqPw7Lw9Xc4V"
        try await shell.run("audit", variables, "--move").fails(2)
        for (name, text) in [
            ("shop.service", "[Service]\nEnvironment=PGPASSWORD=Zx81kqPw7Lw9Xc4V\n"),
            (
                "two.service",
                "[Service]\nEnvironment=A=https://a.example/ B=postgres://app:%5Ax81kqPw7Lw9Xc4V@db/shop\n"
            ),
            ("url.env", "DATABASE_URL=postgres://app:%5Ax81kqPw7Lw9Xc4V@db/shop\n"),
        ] {
            try await shell.run("audit", running.sandbox.write(text, to: name), "--move").fails(2)
        }
        shell.environment["PGPASSWORD"] = nil
        try await shell.run("audit", variables, "--move").succeeds()
    }

    @Test(arguments: [
        "postgresql://db/d?sslmode=require&passfile=%2Fa%20b/c", #"host=db passfile = '/a b/c' dbname=passfile"#,
        #"passfile=/a\ b/c"#,
    ])
    func aFileInAConnectionStringIsFound(_ text: String) {
        #expect(ConnectionString.values(of: ["passfile"], in: text) == ["/a b/c"])
    }

    @Test func aVaultsPassphraseIsNotMovedIntoIt() async throws {
        let sandbox = try await Backend.passphraseVault.start().sandbox
        let text = "VAULT_PASSPHRASE='\(Backend.passphrase)'\n"
        let outcome = try await sandbox.keyberth(
            "audit", sandbox.write(text, to: "app.env"), "--move", "--passphrase-file",
            sandbox.write(Backend.passphrase, to: "passphrase"))
        #expect(outcome.status == 2 && outcome.errors.contains("locked inside itself"), "\(outcome.errors)")
    }

    @Test(arguments: [true, false]) func aKeyIsNotMovedIntoItsStore(isCredential: Bool) async throws {
        let (shell, key) = (try Shell(), String(repeating: "5aF09c3e", count: 8))
        let file = try shell.sandbox.write("\(key)\n", to: "given/keyberth.key")
        shell.environment.merge(
            isCredential
                ? [
                    "KEYBERTH_SESSIONS_KEY_SOURCE": "systemd-credential",
                    "CREDENTIALS_DIRECTORY": "\(shell.home)/given",
                ]
                : ["KEYBERTH_SESSIONS_KEY_FILE": file]
        ) { $1 }
        try await shell.run("audit", shell.sandbox.write("STORE_SECRET=\(key)\n", to: "app.env"), "--move")
            .fails(2, saying: "locked inside itself")
    }

    @Test func aMisplacedSecretIsNotRepeated() async throws {
        let (shell, key) = (try Shell(), String(repeating: "5a", count: 32))
        for member in [
            #""key": "\#(key)""#, #""key": "a \#(key)""#, #""keyFile": "\#(key)""#,
            #""backend": "postgres://u:\#(key)@h/d""#,
        ] {
            let file = try shell.sandbox.write(#"{"sessions": {\#(member)}}"#, to: "own.json")
            let outcome = try await shell.run("--config", file, "status")
            #expect(outcome.status == 2 && !outcome.errors.contains(key), "\(outcome.errors)")
        }
    }

    @Test(arguments: ["system.posix_acl_access", "system.posix_acl_default"])
    func aFileKeepsItsOwnACL(_ attribute: String) async throws {
        let shell = try Shell()
        let file = try shell.sandbox.write("API_TOKEN=q8Zk2Lw9Xc4Vb7Nm\n", to: "app/app.env")
        // The user 33 may read, and the group may not.
        let entries = "[(1, 6, -1), (2, 4, 33), (4, 0, -1), (16, 4, -1), (32, 0, -1)]"
        let target = attribute.hasSuffix("access") ? file : "\(shell.home)/app"
        try await shell.script(
            #"python3 -c "import os, struct; os.setxattr('\#(target)', '\#(attribute)', struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *e) for e in \#(entries)))""#
        ).succeeds()
        let show =
            #"python3 -c "import os; f = '\#(file)'; print(os.stat(f).st_mode, [os.getxattr(f, n) for n in os.listxattr(f)])""#
        let before = try await shell.script(show).output
        try await shell.run("audit", file, "--move").succeeds()
        try await shell.script(show).succeeds(printing: before)
    }
}
