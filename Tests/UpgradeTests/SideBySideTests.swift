import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct SideBySideTests {
    @Test(arguments: Setup.backends) func eachReleaseSeesAllThatTheOtherDoes(_ setup: Setup) async throws {
        let server = try TokenServer()
        let home = try await Installation(setup, more: server.configuration())
        // Each sign-in, refresh, rekey and sign-out is made by either release, in all sixteen ways.
        for way in 0..<16 {
            let by = (0..<4).map { Release.allCases[way >> $0 & 1] }
            let grant = "grant\(way)"
            try await home.succeed(by[0], "login", "ada", input: TokenServer.response(grant))
            try await home.succeed(by[0], "snapshot", "publish", "today", "--account", "ada", input: "[1]")
            try await home.succeed(by[1], "token", "ada", "--rejected", input: "access-\(grant)-0")
            if setup.backend != "secret-service" { try await home.succeed(by[2], "rekey") }
            for release in Release.allCases {
                #expect(try await home.answer(release, "token", "ada") == "access-\(grant)-1", "\(by)")
            }
            try await home.succeed(by[3], "logout", "ada")
            for release in Release.allCases {
                #expect(try await home.answer(release, "token", "ada") == "signedOut", "\(by)")
                #expect(try await home.answer(release, "snapshot", "get", "today").contains("signedOut"), "\(by)")
            }
            #expect(server.revoked.contains("refresh-\(grant)-1"), "\(by)")
        }
    }

    @Test(arguments: Setup.backends, Release.allCases)
    func aRefreshUnderWayIsNeitherRepeatedNorOutlivesASignOut(_ setup: Setup, by holder: Release) async throws {
        let server = try TokenServer()
        let home = try await Installation(setup, more: server.configuration())
        let other = try #require(Release.allCases.first { $0 != holder })
        let patient = try String(contentsOfFile: home.sandbox.configurationPath, encoding: .utf8)
        let hasty = try home.sandbox.write(patient.replacing(": 60.0", with: ": 1"), to: "hasty.json")
        for (count, name) in ["kept", "ended"].enumerated() {
            try await home.succeed(other, "login", name, input: TokenServer.response(name, lifetime: 0))
            server.hold(name)
            let refreshing = try home.start(holder, ["token", name])
            try await waitUntil("the refresh") { server.refreshes.count > count }
            let rival = try await home.start(
                other, name == "kept" ? ["token", name, "--config", hasty] : ["logout", name]
            ).wait()
            #expect(rival.status == (name == "kept" ? 5 : 0), "\(rival.errors)")
            server.release()
            try await refreshing.wait()
            for release in Release.allCases {
                #expect(
                    try await home.answer(release, "token", name) == (name == "kept" ? "access-kept-1" : "signedOut"))
            }
        }
        #expect(server.refreshes == ["refresh-kept-0", "refresh-ended-0"])
    }

    @Test func aRunningProcessOfTheFirstReleaseKeepsUpOrSaysWhyNot() async throws {
        let home = try await Installation(Setup(backend: "vault", key: "file"))
        try await home.succeed(.first, "secret", "set", "pin", input: "1")
        let pipe = "\(home.sandbox.home.path)/run/pipe"
        try #require(mkfifo(pipe, 0o600) == 0)
        let orders = try #require(FileHandle(forUpdatingAtPath: pipe))
        let resident = try ChildProcess(
            ["\(Release.folder)/KeyberthTestWorker", "obey", pipe], environment: home.sandbox.environment)

        func read() async throws -> String {
            let answered = resident.output.split(separator: "\n").count
            orders.write(Data("read pin\n".utf8))
            return try await poll(for: "an answer") {
                resident.isRunning
                    ? resident.output.split(separator: "\n").dropFirst(answered).first.map(String.init)
                    : resident.errors
            }
        }

        #expect(try await read() == "1")
        try await home.succeed(.current, "secret", "set", "pin", input: "2")
        #expect(try await read() == "2")
        try await home.succeed(.current, "rekey")
        try await home.succeed(.current, "lock", "--all")
        #expect(try await read() == "beforeFirstUnlock")
        try await home.succeed(.current, "unlock")
        try await home.succeed(.current, "secret", "delete", "pin")
        #expect(try await read() == "missing")
        try await home.succeed(.current, "key", "add", "recovery")
        #expect(try await read().contains("from a later release"))
    }

    @Test(arguments: Setup.backends) func theFirstReleaseHandsOutNoItemThatRequiresPresence(_ setup: Setup) async throws
    {
        let home = try await Installation(setup)
        try await home.succeed(.first, "login", "ada", input: TokenServer.response("ada"))
        try await home.succeed(.first, "secret", "set", "pin", "--portable", input: "1")
        try await home.succeed(.current, "secret", "set", "pin", "--require-presence", input: "4711")
        #expect(try await home.answer(.first, "secret", "get", "pin") == "newerFormat")
        let backup = "\(home.sandbox.home.path)/backup"
        let exported = try await home.answer(
            .first, "--json", "export", backup, "--passphrase-file", home.passphraseFile)
        if setup.backend == "secret-service" {
            #expect(exported.contains(#""items":0"#))
        } else {
            #expect(exported == "newerFormat")
            #expect(try await home.answer(.first, "rekey") == "newerFormat")
        }
        #expect(try await home.answer(.current, "secret", "get", "pin") == "promptNotAllowed")
        #expect(try await home.answer(.first, "token", "ada") == "access-ada-0")
        try await home.succeed(.first, "logout", "ada")
        #expect(try await home.answer(.current, "token", "ada") == "signedOut")
    }

    @Test(arguments: Setup.backends.filter { $0.backend != "secret-service" })
    func theFirstReleaseRefusesARecoverySlotAndAFullExport(_ setup: Setup) async throws {
        let home = try await Installation(setup)
        try await home.succeed(.first, "login", "ada", input: TokenServer.response("ada"))
        let (backup, file) = ("\(home.sandbox.home.path)/backup", home.passphraseFile)
        try await home.succeed(.current, "export", backup, "--passphrase-file", file)
        try await home.succeed(.first, "import", backup, "--passphrase-file", file)
        try await home.succeed(.current, "export", backup, "--include-device-only", "--passphrase-file", file)
        #expect(try await home.answer(.first, "import", backup, "--passphrase-file", file) == "newerFormat")

        try await home.succeed(.current, "key", "add", "recovery")
        #expect(try await home.answer(.first, "token", "ada") == "newerFormat")
        #expect(try await home.answer(.first, "rekey") == "newerFormat")
        let slot = try #require(try await home.sandbox.open().keySlots().last)
        try await home.succeed(.current, "key", "remove", slot.id)
        try await home.succeed(.current, "rekey")
        #expect(try await home.answer(.first, "token", "ada") == "access-ada-0")
    }
}
