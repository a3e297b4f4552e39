import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// File systems, users and settings that a vault meets on real machines.
@Suite struct MachineTests {
    private let reply = #"{"access_token": "a-1"}"#

    /// Runs `script` in a mount namespace of its own, which lasts as long as the returned process.
    private func mount(_ script: String, in sandbox: Sandbox) async throws -> (holder: ChildProcess, enter: [String]) {
        try Folder.make("\(sandbox.home.path)/data")
        let holder = try ChildProcess(
            ["unshare", "--mount", "sh", "-ec", #"cd "$HOME"; \#(script); echo ready; exec sleep 600"#],
            environment: sandbox.environment)
        try await holder.waitUntilReady("a file system") { holder.output.hasSuffix("ready\n") }
        return (holder, ["nsenter", "--target", "\(holder.pid)", "--mount"])
    }

    private static func hasBtrfs() async -> Bool {
        await succeeds(
            "unshare", "--mount", "sh", "-c", "grep -q btrfs /proc/filesystems && mkfs.btrfs -V && losetup -f")
    }

    /// A snapshot makes even the files that are overwritten in place need new space.
    @Test(.enabled("It takes root and btrfs.", hasBtrfs), arguments: [false, true])
    func onAFullBtrfsReadsGoOnAndNothingCrashes(withSnapshot: Bool) async throws {
        let sandbox = try Sandbox()
        try sandbox.configure()
        let (holder, enter) = try await mount(
            "truncate -s 32M disk; mkfs.btrfs -q --mixed disk; mount -o loop disk data", in: sandbox)
        defer { holder.kill() }
        try await sandbox.keyberth(under: enter, "login", "ada", input: reply)
        var running: Resident? = try Resident(in: sandbox, under: enter)
        #expect(try await [running?.ask("set one"), running?.ask("set two")] == ["saved", "saved"])
        try await sandbox.shell(
            (withSnapshot ? "btrfs subvolume snapshot . snapshot; " : "")
                + "for size in 1M 4k 4k; do dd if=/dev/urandom bs=$size >> filler || sync -f .; done", under: enter)

        #expect(try await running?.ask("read other") == "missing")
        #expect(try await ["saved", "system"].contains(running?.ask("set three")))
        #expect(try await running?.ask("read one") == "new")
        #expect(try await sandbox.keyberth(under: enter, "secret", "get", "two").output == "new")
        running = nil
        let token = try await sandbox.keyberth(under: enter, "token", "ada")
        #expect(token.output == "a-1\n", "\(token.errors)")
        let lock = try await sandbox.keyberth(under: enter, "lock", "--all")
        #expect(lock.status == 0 || (withSnapshot && lock.errors.contains("no space")), "\(lock.errors)")
        #expect(try await sandbox.keyberth(under: enter, "token", "ada").status == (lock.status == 0 ? 4 : 0))

        try await sandbox.shell("rm filler; sync -f .", under: enter)
        try await sandbox.keyberth(under: enter, "unlock")
        #expect(try await sandbox.keyberth(under: enter, "secret", "set", "one", input: "x").status == 0)
        #expect(try await sandbox.keyberth(under: enter, "doctor").status == 0)
    }

    @Test(
        .enabled("It takes root and bindfs.") {
            await succeeds("unshare", "--mount", "sh", "-c", "bindfs -V && test -w /dev/fuse")
        })
    func aVaultThatOtherMachinesMayShareIsWarnedOf() async throws {
        let sandbox = try Sandbox()
        let (holder, enter) = try await mount(
            "mkdir remote; bindfs -f -o subtype=sshfs remote data & until mountpoint -q data; do sleep 0.01; done",
            in: sandbox)
        defer { holder.kill() }
        let first = try await sandbox.keyberth(under: enter, "secret", "set", "item", input: "x")
        #expect(first.status == 0 && first.errors.contains(#""fuse.sshfs", which may be a network"#), "\(first.errors)")
        #expect(try await sandbox.keyberth(under: enter, "secret", "set", "item", input: "y").errors == "")
        #expect(try await sandbox.keyberth(under: enter, "doctor").output.contains("warning  file system"))
    }

    @Test func networkFileSystemsAreToldFromLocalOnes() {
        #expect(FileSystemKind(magic: 0x6969, mountType: "nfs4") == .network(name: "NFS"))
        #expect(FileSystemKind(magic: 0xFF53_4D42, mountType: "cifs") == .network(name: "CIFS"))
        #expect(FileSystemKind(magic: 0x6573_5546, mountType: "fuse.gocryptfs") == .local)
        #expect(FileSystemKind(magic: 0x6573_5546, mountType: nil) == .unknown(name: "fuse"))
        #expect(FileSystemKind(of: "/dev/not/made/yet") == .local)
    }

    @Test(.enabled("It takes root.") { geteuid() == 0 }) func whatRootMakesInAUsersHomeIsTheUsers() async throws {
        let (sandbox, elsewhere) = (try Sandbox(), try TemporaryHome())
        try sandbox.configure(
            snapshots: #"{"options": {"folder": "\#(elsewhere.path)/widgets"}}"#, more: #""accessGroups": ["family"]"#)
        let passphrase = try sandbox.write("open sesame", to: "passphrase")
        try await ChildProcess.run(["chown", "-R", "54321:54321", sandbox.home.path], environment: [:])
        for command in [
            ["status"], ["login", "ada"], ["secret", "set", "item", "--group", "family"],
            ["prefs", "set", "goal", "2"],
            ["snapshot", "publish", "today"], ["snapshot", "publish", "today"],
            ["file", "put", "a/b", "--protection=B"],
            ["rekey"], ["export", "\(sandbox.home.path)/backup", "--passphrase-file", passphrase], ["lock"],
        ] {
            let outcome = try await sandbox.start(command, input: Array(reply.utf8)).wait()
            #expect(outcome.status == 0, "\(command): \(outcome.errors)")
        }
        let roots = try await ChildProcess.run(
            ["find", sandbox.home.path, "\(elsewhere.path)/widgets", "!", "-uid", "54321"], environment: [:])
        #expect(roots.status == 0 && roots.output == "")
    }

    @Test(arguments: [Duration.seconds(Int.max), .seconds(Int.max) * 4, .zero, .seconds(-1), .seconds(Int.min)])
    func noTimeOutCrashes(_ timeout: Duration) async throws {
        let vault = try await Vault()
        var configuration = try vault.sandbox.configuration()
        configuration.timeout = timeout
        do {
            let stores = try await Stores.open(configuration, plugins: Backend.plugins)
            try await stores.set("item", "x")
            try await stores.secrets.remove(stores.id("item"))
            try await stores.snapshots.publish(WidgetSnapshot(content: 1), to: WidgetID("today"))
            try await stores.lock()
            #expect(try await stores.lockState() == .locked)
        } catch let error as StoreError {
            #expect(timeout <= .zero && [.timedOut, .configuration].contains(error.code), "\(error)")
        }
    }
}
