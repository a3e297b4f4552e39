import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite(.serialized) struct InterruptionScenarios {
    /// With its configuration in a pipe, the command cannot start a second process, and refreshes by itself.
    private func startHeldRefresh(in scene: Scene, alone: Bool) async throws -> ChildProcess {
        guard alone else { return try await scene.startHeldRefresh() }
        scene.server.hold("ada")
        let process = try ChildProcess(
            [
                "bash", "-c", #"exec "$0" --config <(cat "$1") token ada"#, Products.command,
                scene.home.configurationPath,
            ],
            environment: scene.home.environment)
        try await waitUntil("the refresh") { !scene.server.refreshes.isEmpty || !process.isRunning }
        return process
    }

    @Test(arguments: [
        (Backend.vault, SIGINT, false), (.vault, SIGHUP, true), (.passphraseVault, SIGQUIT, false),
        (.keyring, SIGHUP, false), (.postgres, SIGTERM, false), (.postgres, SIGINT, true),
    ])
    func aSignalTakesEffectOnceTheReplyIsSaved(_ backend: Backend, _ number: Int32, alone: Bool) async throws {
        try await Scene.run(on: backend) { scene in
            let process = try await startHeldRefresh(in: scene, alone: alone)
            process.signal(number)
            try await process.waitUntilSignalsAreTaken()
            scene.server.release()
            let outcome = try await process.wait()
            #expect(outcome.status == 128 + number && outcome.output.isEmpty, "\(outcome.errors)")
            #expect(try await scene.storedRefreshToken() == "refresh-ada-1")
        }
    }

    @Test(arguments: [false, true]) func aSecondSignalEndsItAtOnce(alone: Bool) async throws {
        try await Scene.run(on: .vault) { scene in
            let process = try await startHeldRefresh(in: scene, alone: alone)
            try await waitUntil("a signal that is not taken for an echo of the first") {
                process.signal(SIGTERM)
                return !process.isRunning
            }
            #expect(try await process.wait().status == 128 + SIGTERM)
            try await scene.waitForTurn()
            #expect(try await scene.storedRefreshToken() == "refresh-ada-0")
        }
    }

    @Test(arguments: [Backend.vault, .postgres]) func aPauseLongerThanTheTimeOutLosesNothing(_ backend: Backend)
        async throws
    {
        try await Scene.run(on: backend, serverTimeout: 2) { scene in
            let process = try await startHeldRefresh(in: scene, alone: true)
            process.signal(SIGSTOP)
            try await Task.sleep(for: .seconds(3))
            scene.server.release()
            process.signal(SIGCONT)
            #expect(try await process.wait().output == "access-ada-1\n", "\(process.errors)")
        }
    }

    @Test(arguments: Backend.all) func theCommandGivesAValidTokenAndLeavesItsRefreshRunning(_ backend: Backend)
        async throws
    {
        try await Scene.run(on: backend) { scene in
            try await scene.save("ada", lifetime: 59)
            let process = try await scene.startHeldRefresh()
            try await waitUntil("the token") {
                process.output == "access-ada-0\n" && (Scene.isInContainer || !process.isRunning)
            }
            scene.server.release()
            try await scene.waitForTurn()
            #expect(try await scene.token().output == "access-ada-1\n")
            #expect(scene.server.refreshes.count == 1)
        }
    }

    @Test func oneStopThatArrivesTwiceIsNoSecondSignal() async throws {
        try await Scene.run(on: .vault) { scene in
            let process = try await scene.startHeldRefresh()
            // Both are pending when it wakes, so they arrive together however slow the machine is.
            for number in [SIGSTOP, SIGTERM, SIGHUP, SIGCONT] { process.signal(number) }
            try await process.waitUntilSignalsAreTaken()
            scene.server.release()
            #expect(try await process.wait().status > 128)
            #expect(try await scene.storedRefreshToken() == "refresh-ada-1")
        }
    }

    @Test func aContainerThatEndsWithTheCommandLosesNoEarlyRefresh() async throws {
        try await Scene.run(on: .vault) { scene in
            try await scene.save("ada", lifetime: 59)
            scene.server.hold("ada")
            let container = try ChildProcess(
                ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
                    + ["sh", "-c", #""$0" --app com.example.walks token ada; true"#, Products.command],
                environment: scene.home.environment)
            try await waitUntil("the token") { !container.output.isEmpty || !container.isRunning }
            scene.server.release()
            #expect(try await container.wait().output == "access-ada-0\n", "\(container.errors)")
            #expect(try await scene.storedRefreshToken() == "refresh-ada-\(scene.server.refreshes.count)")
        }
    }

    @Test func aLateReplyDoesNotUndoAnErasure() async throws {
        try await Scene.run(on: .vault) { scene in
            let process = try await scene.startHeldRefresh()
            #expect(try await scene.home.keyberth("erase", "--yes").status == 0)
            scene.server.release()
            #expect(try await process.wait().status == 3, "\(process.errors)")
            #expect(try scene.home.files().keys.filter { $0.hasSuffix(".key") || $0.hasSuffix(".sqlite") } == [])
        }
    }

    @Test(arguments: Backend.all) func aRotatedTokenIsKeptFromAReplyThatIsOtherwiseUseless(_ backend: Backend)
        async throws
    {
        try await Scene.run(on: backend) { scene throws in
            scene.server.script(.init(200, #"{"refresh_token": "refresh-next-0"}"#))
            #expect(try await scene.token().status == 1)
            #expect(try await scene.token().output == "access-next-1\n")
        }
    }

    @Test func noTokenIsSpentUnlessTheLargestReplyWouldFit() async throws {
        let (server, home) = (try TokenServer(), try Sandbox())
        try home.configure(timeout: 60, more: server.configuration())
        let large =
            #"{"access_token": "large", "refresh_token": "r", "id_token": "\#(String(repeating: "x", count: 1_000_000))"}"#
        server.script(.init(200, large))
        // The disk gets more room step by step. The first refresh that is sent must also be saved.
        let script = #"""
            k() { "$0" --app com.example.walks "$@"; }
            mkdir -p "$XDG_DATA_HOME" && mount -t tmpfs -o size=4m tmpfs "$XDG_DATA_HOME" && k login ada || exit
            cat /dev/zero > "$XDG_DATA_HOME/filler" 2> /dev/null
            for step in $(seq 40); do truncate -s -100K "$XDG_DATA_HOME/filler"; k token ada && exec "$0" --app com.example.walks token ada; done
            """#
        let outcome = try await ChildProcess.run(
            ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, Products.command],
            environment: home.environment, input: Array(TokenServer.response("ada", lifetime: 0).utf8))
        #expect(outcome.output == "large\nlarge\n" && server.refreshes.count == 1, "\(outcome.errors)")
        #expect(outcome.errors.contains("might not fit") && !outcome.errors.contains("held in memory"))
    }
}

extension ChildProcess {
    /// Two of one signal that are both pending count as one.
    fileprivate func waitUntilSignalsAreTaken() async throws {
        try await waitUntil("the signal to arrive") {
            let status = (try? String(contentsOfFile: "/proc/\(pid)/status", encoding: .utf8)) ?? ""
            return !isRunning || status.contains("ShdPnd:\t0000000000000000")
        }
    }
}
