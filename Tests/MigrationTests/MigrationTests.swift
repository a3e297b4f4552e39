import Foundation
import Keyberth
import KeyberthFiles
import KeyberthHarness
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct MigrationTests {
    @Test func deviceOnlySessionsNeedTheFlagAndNothingChangesWithoutIt() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        try await home.open(vault).sessions.save(session("1"), for: ada)
        let error = await failure { try await home.migrate(vault, to: database, includingDeviceOnly: false) }
        #expect(error?.message.contains("--include-device-only") == true)
        let url = try #require(try home.load(database).sessions.url)
        #expect(try await !PrivatePostgres.shared().dump(url).contains("CREATE TABLE"))
        #expect(try await home.open(vault).sessions.read(ada) == .value(session("1")))
        #expect(try await home.migrate(vault, to: database).sessions == 1)
        #expect(try await home.migrate(vault, to: database).wasAlreadyDone)
    }

    @Test func anItemThatCannotMoveStaysAndOutlastsTheWayBack() async throws {
        let home = try await Household(withKeyring: true)
        let (vault, keyring) = (try await home.file("vault"), try await home.file("secret-service"))
        let database = try await home.file("postgres")
        let stores = try await home.open(vault)
        try await stores.secrets.save(Secret("d"), for: item("always"), options: SecretOptions(protection: .always))
        try await stores.secrets.save(Secret("c"), for: item("plain"))
        let report = try await home.migrate(vault, to: keyring)
        #expect(report.items == 1 && report.skipped.map(\.name) == [#"item "com.example.walks/always""#])
        #expect(try await home.leftovers(in: vault) == ["always"])
        try await home.migrate(keyring, to: database)
        #expect(try await home.migrate(database, to: vault, dyingAt: 9))
        try await home.migrate(database, to: vault)
        let back = try await home.open(vault)
        #expect(try await [back.text("always"), back.text("plain")] == ["d", "c"])
    }

    @Test func aVaultKeepsItsKeyInTheKeyringThatItReplaces() async throws {
        let home = try await Household(withKeyring: true)
        let keyring = try await home.file("secret-service")
        let vault = try await home.file("vault", with: #""key": "secret-service""#)
        try await home.open(keyring).sessions.save(session("1"), for: ada)
        for (source, target) in [(keyring, vault), (vault, keyring), (keyring, vault)] {
            try await home.migrate(source, to: target)
            #expect(try await home.open(target).sessions.read(ada) == .value(session("1")))
        }
    }

    @Test func theSameStoreAnOccupiedTargetAndALockedSourceAreRefused() async throws {
        let home = try await Household()
        let (first, second) = (try await home.file("postgres"), try await home.file("postgres"))
        let stores = try await home.open(first)
        try await stores.sessions.save(session("1"), for: ada)
        // A machine that has used one database takes another, empty one for a mistake.
        let occupied = try await home.unchecked(second)
        occupied.opened.allowRelocation()
        try await occupied.sessions.save(session("2"), for: bob)
        var respelled = try home.load(first)
        respelled.sessions.url?.append("&application_name=other")
        let same = await failure {
            try await Stores.migrate(from: home.load(first), to: respelled, plugins: Backend.plugins)
        }
        #expect(same?.message.contains("same store") == true)
        #expect(await failure { try await home.migrate(first, to: second) }?.message.contains("not empty") == true)
        try await stores.lock()
        #expect(await failure { try await home.migrate(first, to: home.file("vault")) }?.code == .locked)
        #expect(try await stores.sessions.accounts() == [ada])
        #expect(try await home.unchecked(second).sessions.accounts() == [bob])
    }

    @Test func aRefreshUnderWayIsAwaitedAndItsTokenMoves() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        let stores = try await home.open(vault)
        try await stores.sessions.save(session("old"), for: ada)
        let authority = TokenAuthority { _ in
            try await waitUntil("the freeze") { try await stores.storage.fence.state() == .frozen }
            return session("new")
        }
        let manager = SessionManager(stores: stores, authority: authority)
        let refresh = Task { try await manager.accessToken(for: ada, rejected: Secret("access-old")) }
        try await waitUntil("the refresh") { try await stores.storage.journal.entry(for: ada)?.isRefreshing == true }
        try await home.migrate(vault, to: database)
        #expect(try await refresh.value == Secret("access-new"))
        #expect(try await home.open(database).sessions.read(ada) == .value(session("new")))
    }

    @Test func everyWriteThatWasAcknowledgedDuringAMigrationArrives() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        let stores = try await home.open(vault)
        let writers = (0..<3).map { writer in
            Task {
                for count in 0... {
                    do {
                        try await stores.sessions.save(session("\(count)"), for: AccountID("\(writer)-\(count)"))
                        if count % 2 == 1 { try await stores.sessions.remove(AccountID("\(writer)-\(count)")) }
                    } catch let error as StoreError where error.code == .migrated { return count }
                }
                return 0
            }
        }
        try await waitUntil("some writes") { try await stores.sessions.accounts().count > 6 }
        try await home.migrate(vault, to: database)
        let moved = try await home.open(database).sessions
        for (writer, task) in writers.enumerated() {
            for count in 0..<(try await task.value) {
                let expected = count % 2 == 1 ? nil : session("\(count)")
                #expect(try await moved.read(AccountID("\(writer)-\(count)")).get() == expected)
            }
        }
    }

    @Test func pendingRevocationsSnapshotsAndSharedItemsComeAlong() async throws {
        let home = try await Household()
        let groups = #""accessGroups": ["com.example.shared"], "#
        let vault = try await home.file("vault", more: groups)
        let database = try await home.file("postgres", more: groups + #""snapshots": { "backend": "postgres" }"#)
        let old = try await home.open(vault)
        try await old.sessions.save(session("ada"), for: ada)
        try await old.sessions.save(session("bob"), for: bob)
        let offline = TokenAuthority(refresh: { $0 }, revoke: { _ in throw StoreError(.unreachable, "Offline.") })
        #expect(try await !SessionManager(stores: old, authority: offline).signOut(bob).isEmpty)
        var snapshot = try WidgetSnapshot(content: 3, owner: try await old.sessions.owner(for: ada))
        try snapshot.attach(Data([1]), as: "thumbnail.png")
        try await old.snapshots.publish(snapshot, to: WidgetID("today"))
        try await old.secrets(in: "com.example.shared").save(Secret("s"), for: item("shared"))

        let report = try await home.migrate(vault, to: database)
        #expect((report.sessions, report.snapshots, report.sharedItems, report.skipped.count) == (1, 1, 1, 1))
        let new = try await home.open(database)
        for stores in [old, new] {
            #expect(try await stores.secrets(in: "com.example.shared").read(item("shared")).get()?.value == Secret("s"))
        }
        #expect(try await old.snapshots.widgets() == [])
        #expect(try await new.snapshots.read(WidgetID("today")).get()?.decode(Int.self) == 3)
        try await new.sessions.remove(ada)
        #expect(try await new.snapshots.read(WidgetID("today")).get()?.state == .signedOut)
        let revoked = Mutex<[AuthSession]>([])
        let online = TokenAuthority(refresh: { $0 }, revoke: { session in revoked.withLock { $0.append(session) } })
        let manager = SessionManager(stores: new, authority: online)
        try await waitUntil("the revocation") { try await manager.finishPendingWork().isEmpty }
        #expect(revoked.withLock { $0 }.contains(session("bob")))
    }

    @Test func protectedFilesStillOpen() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        try await ProtectedFiles(home.open(vault)).write(Data([1, 2]), to: "diary")
        #expect(try await home.migrate(vault, to: database).items == 2)
        #expect(try await ProtectedFiles(home.open(database)).read("diary") == .value(Data([1, 2])))
    }

    @Test func aDamagedSessionStaysDamagedAndStopsNoOther() async throws {
        let home = try await Household()
        let (vault, database) = (try await home.file("vault"), try await home.file("postgres"))
        let old = try await home.open(vault)
        for account in [try ada, try bob] { try await old.sessions.save(session("1"), for: account) }
        let generation = try #require(try await old.storage.journal.entry(for: bob)?.current)
        try await old.storage.store.remove(.session(bob, generation), expecting: nil)
        let report = try await home.migrate(vault, to: database)
        #expect(report.sessions == 1 && report.skipped.map(\.name) == [#"session "bob""#])
        #expect(await failure { _ = try await home.open(database).sessions.read(bob) }?.code == .damaged)
    }

    @Test func theCommandMakesAPassphraseVaultAndSaysWhatToDoNext() async throws {
        let home = try await Household()
        let (sandbox, database) = (home.sandbox, try await home.file("postgres"))
        let vault = try await home.file("vault", with: #""key": "passphrase""#)
        try await home.open(database).sessions.save(session("1"), for: ada)
        let unasked = try await sandbox.keyberth("--config", database, "migrate", "--to", vault)
        #expect(unasked.status == 2 && unasked.errors.contains("--target-passphrase-file"))
        let phrase = try sandbox.write("open sesame\n", to: "phrase")
        let moved = try await sandbox.keyberth(
            "--config", database, "migrate", "--to", vault, "--target-passphrase-file", phrase)
        #expect(moved.status == 0 && moved.errors.hasPrefix("Moved to vault."), "\(moved.errors)")
        #expect(try await sandbox.keyberth("--config", database, "token", "ada").status == 2)
        let advice = try #require(moved.errors.firstMatch(of: /install -D .*/)).output
        try await ChildProcess.run(["sh", "-c", String(advice)], environment: sandbox.environment)
        let token = try await sandbox.keyberth("--config", database, "--passphrase-file", phrase, "token", "ada")
        #expect(token.output == "access-1\n")
    }
}
