import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// KEYBERTH_UPGRADE_STRIDE=1 tries every step. By default each set-up tries every seventh.
@Suite struct UpgradeTests {
    private let stride = ProcessInfo.processInfo.environment["KEYBERTH_UPGRADE_STRIDE"].flatMap { Int($0) } ?? 7

    private func fill(_ home: Installation) async throws {
        for name in ["ada", "gone", "leaving"] {
            try await home.succeed(.first, "login", name, input: TokenServer.response(name))
        }
        try await home.succeed(.first, "snapshot", "publish", "today", "--account", "leaving", input: "[1]")
        try await home.succeed(.first, "logout", "gone")
        try await home.succeed(
            .first, "secret", "set", "pin", "--protection", "B", "--label", "PIN", "--attribute", "bank=north",
            input: "4711")
    }

    private func expectWhole(_ home: Installation, _ context: Comment) async throws {
        let stores = try await home.sandbox.open()
        #expect(
            try await stores.sessions.read(AccountID("ada")).get()?.refreshToken == Secret("refresh-ada-0"), context)
        #expect(try await stores.sessions.read(AccountID("gone")).get() == nil, context)
        let found = try await stores.secrets.first(matching: SecretQuery(attributes: ["bank": "north"])).get()?.secret
        #expect(found?.value == Secret("4711") && found?.details.label == "PIN", context)
        #expect(found?.details.protection == .writableWhenLocked, context)
        let isSignedIn = try await stores.sessions.read(AccountID("leaving")).get() != nil
        let state = try await stores.snapshots.read(WidgetID("today")).get()?.state
        #expect((state == .signedOut) != isSignedIn && state != nil, context)
        await stores.close()
    }

    @Test(arguments: Setup.all) func whatTheFirstReleaseStoredOpensWhole(_ setup: Setup) async throws {
        let home = try await Installation(setup)
        try await fill(home)
        try await home.succeed(.first, "file", "put", "photo", input: "pixels")
        try await home.succeed(.first, "prefs", "set", "goal", "8000")
        try await expectWhole(home, "at first")
        if setup.backend != "secret-service" {
            try await home.succeed(.current, "rekey", "--passphrase-file", home.passphraseFile)
            try await expectWhole(home, "after a rekey")
        }
        for release in [Release.current, .first] {
            #expect(try await home.answer(release, "file", "get", "photo") == "pixels")
            #expect(try await home.answer(release, "prefs", "get", "goal") == "8000")
            #expect(try await home.answer(release, "token", "ada") == "access-ada-0")
        }
        #expect(try await home.start(.current, ["doctor"]).wait().status == 0)
    }

    /// No format is converted. The first write records the store's backend and owner, and adds indexes and the feed.
    @Test(arguments: Setup.all) func theFirstWriteCanBeKilledAtAnyStep(_ setup: Setup) async throws {
        let folder = try TemporaryHome()
        let fuse = "\(folder.path)/fuse.so"
        let built = try await ChildProcess.run(
            ["cc", "-shared", "-fPIC", "-o", fuse, "\(Products.root)/Tests/Servers/fuse.c", "-ldl"],
            environment: folder.environment)
        try #require(built.status == 0, "\(built.errors)")
        let arguments = ["login", "new", "--replacing", "leaving"]
        var step = 1 + Setup.all.prefix { $0.testDescription != setup.testDescription }.count % stride
        var kills = 0
        while true {
            let home = try await Installation(setup)
            try await fill(home)
            let outcome = try await home.start(
                .current, arguments, input: TokenServer.response("new"),
                adding: ["LD_PRELOAD": fuse, "FUSE_STEPS": "\(step)"]
            ).wait()
            try #require([0, 137].contains(outcome.status), "\(outcome.errors)")
            #expect(try await home.answer(.first, "token", "ada") == "access-ada-0", "at step \(step)")
            try await expectWhole(home, "at step \(step)")
            try await home.succeed(
                .current, "login", "new", "--replacing", "leaving", input: TokenServer.response("new"))
            #expect(try await home.answer(.first, "token", "leaving") == "signedOut", "at step \(step)")
            if outcome.status == 0 { break }
            (step, kills) = (step + stride, kills + 1)
        }
        FileHandle.standardOutput.write(Data("upgrade of \(setup.testDescription): \(kills) kills\n".utf8))
        #expect(kills > 0)
    }
}
