import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Shared access groups in a migration.
@Suite struct MovingGroupTests {
    private let groups = #""accessGroups": ["G"]"#

    @Test(arguments: ["vault", "postgres"]) func aWriteAfterTheSwitchIsRefused(_ backend: String) async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file(backend, more: groups), try await home.file("postgres", more: groups)
        )
        let old = try await home.open(source).secrets(in: "G")
        try await old.save(Secret("old"), for: item("a"))
        try await home.migrate(source, to: target)
        #expect(await failure { try await old.save(Secret("new"), for: item("a")) }?.code == .migrated)
        #expect(await failure { try await old.remove(item("a")) }?.code == .migrated)
    }

    @Test func whatChangesAfterAKillArrives() async throws {
        for moment in 1... {
            let home = try await Household()
            let (source, target) = (
                try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
            )
            try await home.open(source).sessions.save(session("ada"), for: ada)
            let old = try await home.open(source).secrets(in: "G")
            for name in ["a", "b"] { try await old.save(Secret("old"), for: item(name)) }
            guard try await home.migrate(source, to: target, dyingAt: moment) else { return #expect(moment > 2) }
            let refusal = await failure {
                try await old.save(Secret("new"), for: item("a"))
                try await old.remove(item("b"))
            }
            try await home.migrate(source, to: target)
            let new = try await home.open(target).secrets(in: "G")
            let found = try await [new.read(item("a")), new.read(item("b"))].map { try $0.get()?.value.revealText() }
            #expect(found == (refusal == nil ? ["new", nil] : ["old", "old"]), "at \(moment)")
        }
    }

    @Test func aTargetWhoseGroupIsUnmadeIsFinished() async throws {
        let home = try await Household()
        let key = #""key": "passphrase""#
        let (source, target) = (
            try await home.file("postgres", more: groups), try await home.file("vault", with: key, more: groups)
        )
        try await home.open(source).secrets(in: "G").save(Secret("v"), for: item("a"))
        _ = try await home.unchecked(home.file("vault", with: key)).initialize(passphrase: Secret(Backend.passphrase))
        let outcome = try await home.sandbox.keyberth(
            "--config", source, "migrate", "--to", target, "--target-passphrase-file",
            home.sandbox.write(Backend.passphrase, to: "phrase"))
        #expect(outcome.status == 0, "\(outcome.errors)")
        #expect(try await home.open(target).secrets(in: "G").read(item("a")).get()?.value == Secret("v"))
    }

    @Test func aLockDuringTheCopyLeavesTheSourceInUse() async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
        )
        let old = try await home.open(source)
        try await old.sessions.save(session("ada"), for: ada)
        try await old.secrets(in: "G").save(
            Secret("v"), for: item("a"), options: SecretOptions(protection: .whenUnlocked))
        let (copying, goOn) = (AsyncStream<Void>.makeStream(), DispatchSemaphore(value: 0))
        let migration = Task {
            defer { copying.continuation.finish() }
            return await failure {
                try await home.migrate(source, to: target) { _, _ in
                    copying.continuation.finish()
                    goOn.wait()
                    goOn.signal()
                }
            }
        }
        for await _ in copying.stream {}
        let locking = await failure { try await old.lock() }
        goOn.signal()
        #expect(await migration.value?.code == .locked && locking == nil)
        #expect(try await home.open(source).sessions.read(ada) == .value(session("ada")))
        #expect(
            await failure { _ = try await home.unchecked(target).secrets(in: "G").read(item("a")) }?.code == .migrated)
    }

    @Test func anExpiredItemOfTheTargetGivesWay() async throws {
        let home = try await Household()
        let (source, target) = (
            try await home.file("vault", more: groups), try await home.file("postgres", more: groups)
        )
        try await home.open(source).secrets(in: "G").save(Secret("live"), for: item("a"))
        try await Household().open(target).secrets(in: "G").save(
            Secret("old"), for: item("a"), options: SecretOptions(expiresAt: Date(timeIntervalSinceNow: -5)))
        #expect(try await home.migrate(source, to: target).sharedItems == 1)
        #expect(try await home.open(target).secrets(in: "G").read(item("a")).get()?.value == Secret("live"))
    }
}
