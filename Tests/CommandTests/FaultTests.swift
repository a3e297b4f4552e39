import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

@Suite struct FaultTests {
    private static let ownMounts = ["unshare", "--user", "--map-root-user", "--mount"]

    private static func canMount() async throws -> Bool {
        let home = try TemporaryHome()
        return try await ChildProcess.run(
            ownMounts + ["mount", "-t", "tmpfs", "tmpfs", home.path], environment: home.environment
        ).status == 0
    }

    /// Puts the data on a file system of 2 MiB, which lasts as long as the returned process.
    private func mountSmallDisk(for shell: Shell) async throws -> ChildProcess {
        let script = #"mkdir "$HOME/data" && mount -t tmpfs -o size=2m tmpfs "$HOME/data" && echo && exec sleep 600"#
        let holder = try ChildProcess(Self.ownMounts + ["sh", "-c", script], environment: shell.environment)
        try await holder.waitUntilReady("a small disk") { !holder.output.isEmpty }
        shell.wrapper = ["nsenter", "--target", "\(holder.pid)", "--user", "--mount", "--preserve-credentials"]
        return holder
    }

    private func fill(_ shell: Shell) async throws {
        try await shell.run("secret", "set", "name", input: "old").succeeds()
        try await shell.run("login", "ada", input: tokenResponse).succeeds()
        try await shell.run("snapshot", "publish", "today", input: #""old""#).succeeds()
    }

    private func expectOldValues(_ shell: Shell, at location: SourceLocation = #_sourceLocation) async throws {
        try await shell.run("secret", "get", "name").succeeds(printing: "old", at: location)
        try await shell.run("token", "ada").succeeds(printing: "access-1\n", at: location)
        #expect(try await shell.run("snapshot", "get", "today").output.contains(#""old""#), sourceLocation: location)
    }

    private func expectWritesToFail(_ shell: Shell, saying words: String) async throws {
        let large = String(repeating: "x", count: 500_000)
        try await shell.run("secret", "set", "name", input: large).fails(1, saying: words)
        try await shell.run("login", "bob", input: #"{"access_token": "\#(large)"}"#).fails(1, saying: words)
        try await shell.run("snapshot", "publish", "today", input: "\"\(large)\"").fails(1, saying: words)
    }

    @Test(.enabled("It takes user namespaces.", canMount)) func aFullDiskRefusesWritesAndStillReads() async throws {
        let shell = try Shell()
        let disk = try await mountSmallDisk(for: shell)
        defer { disk.kill() }
        let (occupy, free) = (#"cat /dev/zero >> "$HOME/data/filler""#, #"rm "$HOME/data/filler""#)
        try await shell.script(occupy)
        try await expectWritesToFail(shell, saying: "no space is left")
        try await shell.script(free)
        try await fill(shell)
        try await shell.script(occupy)
        try await expectOldValues(shell)
        try await expectWritesToFail(shell, saying: "no space is left")
        // It may fit in the space that the log already has.
        let rekey = try await shell.run("rekey")
        #expect(rekey.status == 0 || rekey.errors.contains("no space is left"), "\(rekey.errors)")
        try await expectOldValues(shell)
        try await shell.script(free)
        try await shell.run("rekey").succeeds()
        try await expectOldValues(shell)
        try await shell.run("doctor").succeeds()
    }

    @Test(.enabled("It takes user namespaces.", canMount)) func aReadOnlyDiskIsNamed() async throws {
        let shell = try Shell()
        let disk = try await mountSmallDisk(for: shell)
        defer { disk.kill() }
        try await fill(shell)
        try await shell.script(#"mount -o remount,bind,ro "$HOME/data""#).succeeds()
        try await expectWritesToFail(shell, saying: "read-only")
        try await shell.run("token", "ada").fails(1, saying: "read-only")
        try await shell.run("snapshot", "get", "today").succeeds()
        try await shell.script(#"mount -o remount,bind,rw "$HOME/data""#).succeeds()
        try await expectOldValues(shell)
    }

    @Test func aWriteThatIsCutOffKeepsTheOldValue() async throws {
        let shell = try Shell()
        try await fill(shell)
        shell.wrapper = ["prlimit", "--fsize=200000"]
        try await expectWritesToFail(shell, saying: "too large")
        try await expectOldValues(shell)
    }

    @Test func aReadOnlyFolderIsNamed() async throws {
        let shell = try Shell()
        shell.dropPrivileges()
        try Folder.make("\(shell.home)/data")
        chmod("\(shell.home)/data", 0o500)
        try await expectWritesToFail(shell, saying: "permission denied")
        chmod("\(shell.home)/data", 0o700)
        try await fill(shell)
        try await shell.script(#"chmod -R a-w "$HOME/data""#)
        try await expectWritesToFail(shell, saying: "permission denied")
        try await shell.script(#"chmod -R u+w "$HOME/data""#)
        try await expectOldValues(shell)
    }

    @Test(arguments: [
        ("data", "vault.sqlite", Int32(1)), ("data", "vault.sqlite-wal", 1), ("data", "vault.changes", 1),
        ("data", "", 1), ("state", "vault.key", 6), ("state", "", 6), ("config", "keyberth.json", 2),
    ])
    func whatCannotBeOpenedIsNeverMissing(_ base: String, _ name: String, _ status: Int32) async throws {
        let shell = try Shell()
        shell.dropPrivileges()
        try await fill(shell)
        let path = "\(shell.home)/\(base)/\(Sandbox.app)/\(name)"
        chmod(path, 0)
        try await shell.run("token", "ada").fails(status, saying: path, "permission denied")
        try await shell.run("secret", "set", "name", input: "new").fails(status, saying: path, "permission denied")
        chmod(path, name.isEmpty ? 0o700 : 0o600)
        try await expectOldValues(shell)
    }

    @Test func aVaultThatWasReadOnlyTakesWritesAgain() async throws {
        let shell = try Shell()
        shell.dropPrivileges()
        try await fill(shell)
        chmod(shell.vault, 0o400)
        try await expectOldValues(shell)
        try await shell.run("secret", "set", "name", input: "new").fails(1, saying: "permission denied")
        chmod(shell.vault, 0o600)
        try await shell.run("secret", "set", "name", input: "new").succeeds()
    }

    @Test(arguments: ["sqlite", "sqlite-wal", "sqlite-shm", "changes", "write-lock", "lock-state"])
    func aLinkInPlaceOfAFileIsNotFollowed(_ suffix: String) async throws {
        let shell = try Shell()
        try await fill(shell)
        let path = "\(shell.sandbox.dataFolder)/vault.\(suffix)"
        let target = try shell.sandbox.write("precious", to: "diary.txt")
        try Folder.move(path, to: "\(shell.home)/kept")
        try #require(symlink(target, path) == 0)
        try await shell.run("secret", "set", "name", input: "new").fails(1, saying: path, "symbolic link")
        #expect(try String(contentsOfFile: target, encoding: .utf8) == "precious")
        try Folder.move("\(shell.home)/kept", to: path)
        try await expectOldValues(shell)
    }

    @Test func aWriterThatNeverFinishesCostsATimeOut() async throws {
        let shell = try Shell()
        try await fill(shell)
        let lock = LockFile("\(shell.sandbox.dataFolder)/vault.write-lock")
        let held = try #require(try lock.tryLock("write"))
        try shell.sandbox.configure(timeout: 0.3)
        try await shell.run("secret", "set", "name", input: "new").fails(5, saying: "Timed out")
        try await shell.run("token", "ada").fails(5, saying: "Timed out")
        held.release()
        try shell.sandbox.configure()
        try await expectOldValues(shell)
    }

    @Test func aLinkedFolderWorks() async throws {
        let shell = try Shell()
        try await fill(shell)
        try Folder.move(shell.sandbox.dataFolder, to: "\(shell.home)/elsewhere")
        try #require(symlink("\(shell.home)/elsewhere", shell.sandbox.dataFolder) == 0)
        try await expectOldValues(shell)
        try await fill(shell)
    }

    @Test func withNoHomeTheBaseFoldersMustBeNamed() async throws {
        let shell = try Shell()
        (shell.environment["HOME"], shell.environment["XDG_CONFIG_HOME"]) = (nil, nil)
        try await fill(shell)
        shell.environment["XDG_DATA_HOME"] = "relative"
        try await shell.run("token", "ada").fails(2, saying: "XDG_DATA_HOME", "HOME")
    }

    @Test func aLooseUmaskAndClosedStreamsExposeNothing() async throws {
        let shell = try Shell()
        try await shell.script(#"umask 0; printf precious | "$0" secret set name >&- 2>&-"#).succeeds()
        #expect(try await shell.script(#""$0" secret get name >&- 2>&-"#).status == 1)
        #expect(try await shell.script(#""$0" secret set name <&-"#).status == 1)
        try await shell.run("secret", "get", "name").succeeds(printing: "precious")
        #expect(try shell.sandbox.files(containing: "precious") == [])
        try await shell.script(#"find "$HOME/data" "$HOME/state" -perm /077"#).succeeds(printing: "")
    }

    @Test func anOrdinaryUserWithLittleLockedMemoryHasEverything() async throws {
        let shell = try Shell.withPassphrase()
        if geteuid() == 0 {
            // The build folder may be out of that user's reach.
            try await shell.script(#"cp "$0" "$HOME/keyberth" && chown -R 65534:65534 "$HOME""#).succeeds()
            shell.command = "\(shell.home)/keyberth"
            shell.wrapper = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        }
        shell.wrapper += ["prlimit", "--memlock=65536"]
        #expect(try await shell.run("init", shell.passphrase).errors == "The store is ready.\n")
        try await fill(shell)
        try await shell.run("rekey", shell.passphrase).succeeds()
        try await expectOldValues(shell)
        let doctor = try await shell.run("doctor")
        #expect(doctor.status == 0 && !doctor.output.contains("warning"), "\(doctor.output)")
        try await shell.run("lock", "--all").succeeds()
        try await shell.run("token", "ada").fails(4)
        shell.wrapper += ["prlimit", "--memlock=0"]
        try await shell.run("token", "ada", shell.passphrase).succeeds(printing: "access-1\n")
    }

    @Test func aGroupThatIsNotMadeYetLeavesThePassphraseAsItWas() async throws {
        let shell = try Shell.withPassphrase()
        try await shell.run("init", shell.passphrase).succeeds()
        let grown = try shell.sandbox.write(
            #"{"sessions": {"key": "passphrase"}, "accessGroups": ["G"]}"#, to: "grown.json")
        let new = try shell.sandbox.write("another phrase", to: "new.txt")
        try await shell.run("--config", grown, "passphrase", shell.passphrase, "--new-passphrase-file", new).fails(2)
        try await shell.run("lock", "--all").succeeds()
        try await shell.run("unlock", shell.passphrase).succeeds()
    }
}
