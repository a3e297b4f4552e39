import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

/// The data folder is replaced under a running app.
@Suite struct RestoreTests {
    static let restores = [
        "mv $app aside; cp -a backup $app", "cp -a backup/. $app", "rm -r $app; cp -r backup $app",
        "tar -C backup -cf - . | tar -C $app -xf -", "rsync -a -I --delete backup/ $app",
    ]
    private let reply = #"{"access_token": "a-1"}"#

    @Test(arguments: restores, [false, true])
    func aRunningAppFollowsTheRestoredFolder(_ restore: String, backupIsLive: Bool) async throws {
        let vault = try await Vault()
        let (sandbox, ada) = (vault.sandbox, try AccountID("ada"))
        let early = backupIsLive ? try await vault.open() : nil
        try await early?.set("early", "x")
        try await sandbox.keyberth("login", "ada", input: reply)
        try await sandbox.keyberth("secret", "set", "item", input: "old")
        try await sandbox.shell("cp -a $app backup")
        let stores = if let early { early } else { try await vault.open() }
        try await stores.set("item", "new")
        try await stores.set("large", String(repeating: "x", count: 100_000))
        #expect(try await stores.answer("item") == "new")
        // After so many reads, a process asks the kernel whether anything has changed, and not the files.
        for _ in 0..<(backupIsLive ? 300 : 1) { #expect(try await stores.sessions.read(ada).get() != nil) }

        try await sandbox.shell(restore)
        #expect(try await [stores.answer("item"), stores.answer("large")] == ["old", "missing"])
        #expect(try await stores.sessions.read(ada).get() != nil)
        #expect(try await sandbox.keyberth("logout", "ada").status == 0)
        #expect(try await stores.sessions.read(ada) == .missing)
        try await stores.set("item", "newest")
        #expect(try await sandbox.keyberth("secret", "get", "item").output == "newest")
        try await sandbox.keyberth("lock", "--all")
        #expect(try await stores.answer("item") == "beforeFirstUnlock")
    }

    @Test(arguments: Backend.all) func aSignOutAndALockReachARunningAppOnEachBackend(_ backend: Backend) async throws {
        let running = try await backend.start(protection: .whenUnlocked)
        let (sandbox, stores) = (running.sandbox, try await running.open())
        let (ada, bob) = (try AccountID("ada"), try AccountID("bob"))
        for account in [ada, bob] {
            try await stores.sessions.save(AuthSession(accessToken: Secret("a-1")), for: account)
            #expect(try await stores.sessions.read(account).get() != nil)
        }
        for _ in 0..<300 where backend != .keyring { _ = try await stores.sessions.read(ada) }
        try await sandbox.shell("mv $app aside; cp -a aside $app")
        try await sandbox.keyberth("logout", "ada")
        #expect(try await stores.sessions.read(ada) == .missing)
        #expect(try await stores.sessions.read(bob).get() != nil)
        try await sandbox.keyberth("lock")
        #expect(try await stores.sessions.read(bob) == .temporarilyUnavailable(.locked))
    }

    @Test func aCounterThatWasPutBackDoesNotComeRoundToACachedValue() async throws {
        let vault = try await Vault()
        let (stores, other) = (try await vault.open(), try await vault.open())
        try await other.set("item", "one")
        try await vault.sandbox.shell("cp $app/vault.changes counters")
        try await other.set("item", "two")
        #expect(try await stores.answer("item") == "two")
        try await vault.sandbox.shell("cp counters $app/vault.changes")
        try await other.set("item", "three")
        #expect(try await stores.answer("item") == "three")
    }

    @Test func aCommitThatComesToLightReachesWhatWasCached() async throws {
        let vault = try await Vault()
        let (sandbox, stores) = (vault.sandbox, try await vault.open())
        try await stores.set("item", "old")
        try await sandbox.keyberth("secret", "set", "other", input: "x")
        // A writer that is killed while it syncs leaves its commit in the log, and not in the index.
        try await sandbox.shell("cp $app/vault.sqlite-shm index")
        try await sandbox.keyberth("secret", "set", "item", input: "new")
        try await sandbox.shell("dd if=index of=$app/vault.sqlite-shm conv=notrunc")
        #expect(try await stores.answer("item") == "old")
        #expect(try await sandbox.keyberth("secret", "get", "item").output == "new")
        #expect(try await stores.answer("item") == "new")
    }

    @Test func aLockAfterARestoreTakesKeysThatAProcessHoldsItself() async throws {
        let vault = try await Vault(.passphrase)
        let stores = try await vault.open()
        try await stores.set("C", "c")
        try await vault.sandbox.shell("cp $app/vault.lock-state flag")
        try await stores.lockAll()
        try await stores.unlock(UnlockRequest(passphrase: Vault.passphrase, reach: .thisProcess))
        try await vault.sandbox.shell("cp flag $app/vault.lock-state")
        try await vault.sandbox.keyberth("lock", "--all")
        #expect(try await stores.answer("C") == "beforeFirstUnlock")
    }

    @Test func truncatingTheSharedFilesCrashesNothingAndLiftsNoLock() async throws {
        let vault = try await Vault()
        let other = try Resident(in: vault.sandbox)
        #expect(try await other.ask("set item") == "saved")
        for name in ["changes", "sqlite-shm", "lock-state"] {
            try await vault.sandbox.shell(": > $app/vault.\(name)")
            #expect(try await [other.ask("read item"), other.ask("read \(name)")] == ["new", "missing"])
            #expect(try await other.ask("set \(name)") == "saved")
            #expect(try await vault.sandbox.keyberth("secret", "get", name).output == "new")
        }
        #expect(try await [other.ask("lock all"), other.ask("read item")] == ["locked", "beforeFirstUnlock"])
        try await vault.sandbox.shell(": > $app/vault.lock-state")
        #expect(try await other.ask("read item") == "beforeFirstUnlock")
    }

    @Test func readingWhileTheFolderIsAwayIsDamageAndLeavesItsPlaceFree() async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        try await stores.set("item", "x")
        try await vault.sandbox.shell("mv $app aside")
        #expect(try await stores.answer("item") == "damaged")
        await expectError(.damaged) { try await stores.sessions.remove(AccountID("ada")) }
        _ = try await stores.lockState()
        #expect(try FileStatus.of(vault.sandbox.dataFolder) == nil)
        try await vault.sandbox.shell("mv aside $app")
        #expect(try await stores.answer("item") == "x")
    }

    @Test func aLockIsTakenInTheFileThatThePathNames() throws {
        let home = try TemporaryHome()
        let (running, newcomer) = (LockFile("\(home.path)/app/locks"), LockFile("\(home.path)/app/locks"))
        let old = try #require(try running.tryLock("old"))
        try Folder.move("\(home.path)/app", to: "\(home.path)/aside")
        let new = try #require(try newcomer.tryLock("new"))
        #expect(try running.tryLock("new") == nil)
        #expect(try newcomer.tryLock("old") == nil)
        #expect(throws: SystemError.self) { try old.checkStillHeld() }
        old.release()
        new.release()
        #expect(try newcomer.tryLock("old") != nil)
    }

    @Test(arguments: ["vault", "preferences"], [false, true])
    func aWidgetShowsWhatWasRestored(_ backend: String, isLinked: Bool) async throws {
        let vault = try await Vault(holdsSnapshots: backend == "vault")
        let (sandbox, folder) = (vault.sandbox, isLinked ? "real" : "$app")
        if isLinked { try await sandbox.shell("mv $app real; ln -s real $app") }
        try await sandbox.keyberth("snapshot", "publish", "today", input: #""first""#)
        try await sandbox.shell("cp -a \(folder) backup")
        try await sandbox.keyberth("snapshot", "publish", "today", input: #""second""#)
        let watcher = try sandbox.start(["snapshot", "watch", "today"])
        func expectLastLine(_ isRight: (Substring) -> Bool) async throws {
            try await waitUntil("the widget") { watcher.output.split(separator: "\n").last.map(isRight) == true }
        }
        try await expectLastLine { $0.contains("second") }
        try await sandbox.shell("mv \(folder) aside")
        try await expectLastLine { !$0.contains("second") }
        try await sandbox.shell("cp -a backup \(folder)")
        try await expectLastLine { $0.contains("first") }
    }

    @Test func aReadDoesNotWaitForAStoppedCheckpoint() async throws {
        let vault = try await Vault()
        let stores = try await vault.open()
        try await stores.set("item", "x")
        #expect(try await stores.answer("absent") == "missing")
        // What a process holds, and has done, when it is stopped in the middle of one.
        let held = try #require(try LockFile("\(vault.sandbox.dataFolder)/vault.write-lock").tryLock("write"))
        let index = try OpenFile.updating("\(vault.path)-shm")
        try #require(try index.tryLock(at: 121))
        try await vault.sandbox.shell("touch -d 2001-01-01 $app/vault.sqlite")
        #expect(try await [stores.answer("other"), stores.answer("item")] == ["missing", "x"])
        index.unlock(at: 121)
        held.release()
    }

    @Test func openingLeavesAnotherProgramsTransactionAlone() async throws {
        let vault = try await Vault()
        try await vault.open().set("item", "x")
        // The small cache puts pages in the log before the commit.
        let script = """
            import signal, sqlite3, sys
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            c = sqlite3.connect(sys.argv[1], isolation_level=None)
            c.executescript('PRAGMA cache_size = 5; BEGIN; CREATE TABLE t AS SELECT zeroblob(500000)')
            print('writing', flush=True); signal.sigwait([signal.SIGUSR1]); c.execute('COMMIT')
            print(c.execute('PRAGMA integrity_check').fetchone()[0])
            """
        let writer = try ChildProcess(["/usr/bin/python3", "-c", script, vault.path], environment: [:])
        try await waitUntil("the writer") { !writer.output.isEmpty }
        #expect(try await vault.sandbox.keyberth("secret", "get", "item").output == "x")
        writer.signal(SIGUSR1)
        #expect(try await writer.wait().output == "writing\nok\n")
    }

    @Test func aLogThatOutgrowsOneIndexRegionIsSharedWithPlainSQLite() async throws {
        let vault = try await Vault()
        let (stores, other) = (try await vault.open(), try await vault.open())
        try await stores.set("first", "x")
        // An open transaction keeps the log from starting over.
        let script = """
            import os, signal, sqlite3, sys
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            c = sqlite3.connect(sys.argv[1], isolation_level=None)
            count = lambda: print(c.execute('SELECT count(*) FROM records').fetchone()[0], flush=True)
            c.execute('BEGIN'); count(); signal.sigwait([signal.SIGUSR1]); count(); c.execute('COMMIT'); count()
            print(c.execute('PRAGMA integrity_check').fetchone()[0])
            """
        let reader = try ChildProcess(["/usr/bin/python3", "-c", script, vault.path], environment: [:])
        try await waitUntil("the reader") { !reader.output.isEmpty }
        let large = String(repeating: "x", count: 1_000_000)
        for number in 0..<18 { try await stores.set("large \(number)", large) }
        #expect(try FileStatus.of("\(vault.path)-shm")?.size == 65_536)
        let isWhole = try await other.answer("large 17") == large
        #expect(isWhole)
        reader.signal(SIGUSR1)
        #expect(try await reader.wait().output == "1\n1\n19\nok\n")
    }
}
