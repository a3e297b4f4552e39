import Foundation
import Keyberth
import KeyberthHarness
import KeyberthTestSupport
import Testing

/// Commands refresh without rest, at a server whose refresh tokens work once, while they and the database are disturbed.
/// KEYBERTH_SOAK_DISTURBANCES sets how often, and KEYBERTH_SOAK_SEED the seed.
@Suite struct RefreshSoakTests {
    enum Subject: CaseIterable { case vault, postgres, pgbouncer }

    @Test(arguments: Subject.allCases) func nothingShortOfAKillLosesASession(_ subject: Subject) async throws {
        let settings = ProcessInfo.processInfo.environment.compactMapValues { UInt64($0) }
        let soak = try await RefreshSoak(subject, seed: settings["KEYBERTH_SOAK_SEED"] ?? 1)
        try await soak.run(disturbances: Int(settings["KEYBERTH_SOAK_DISTURBANCES"] ?? 8))
    }
}

private final class RefreshSoak {
    private enum Disturbance { case signal, pause, terminatedConnections, restart, tokenServerOutage }

    private static let accounts = ["ada", "bob", "eve"]

    private let subject: RefreshSoakTests.Subject
    private let server: TokenServer
    private var database: PrivatePostgres?
    private var pooler: PrivatePgBouncer?
    private var homes: [Sandbox] = []
    private var commands: [ChildProcess] = []
    private var random: SeededGenerator
    private var counts: [String: Int] = [:]

    init(_ subject: RefreshSoakTests.Subject, seed: UInt64) async throws {
        self.subject = subject
        server = try TokenServer(lifetime: 0, delay: .milliseconds(150))
        random = SeededGenerator(state: seed)
        homes = try (0..<(subject == .vault ? 1 : 2)).map { _ in try Sandbox() }
        var sessions = "{}"
        if subject != .vault {
            let database = try await PrivatePostgres()
            self.database = database
            pooler = subject == .pgbouncer ? try await PrivatePgBouncer(before: database) : nil
            let url = try await database.makeDatabase()
            let key = try homes[0].write(String(repeating: "5a", count: 32), to: "fleet.key")
            sessions = #"{"backend": "postgres", "url": "\#(pooler?.url(for: url) ?? url)", "keyFile": "\#(key)"}"#
        }
        // Both time-outs are shorter than a pause.
        for home in homes { try home.configure(sessions: sessions, timeout: 3, more: server.configuration(timeout: 2)) }
        for account in Self.accounts {
            try await waitUntil("a sign-in") {
                try await homes[0].keyberth("login", account, input: TokenServer.response(account, lifetime: 0)).status
                    == 0
            }
        }
    }

    func run(disturbances: Int) async throws {
        let kinds: [Disturbance] =
            [.signal, .signal, .pause, .tokenServerOutage]
            + (database == nil ? [] : [.terminatedConnections, .restart])
        for round in 0..<disturbances {
            // Each comes just after the server has spent a token, when the most is at stake.
            let spent = server.refreshes.count
            try await waitUntil("a refresh", timeout: .seconds(180)) {
                try await keepBusy()
                return server.refreshes.count > spent
            }
            try await disturb(kinds[round % kinds.count])
            try #require(server.deadGrants.isEmpty, "A token was spent twice, by round \(round).")
        }
        for command in commands { try await check(command) }
        for account in Self.accounts {
            try await waitUntil("\(account) to refresh again", timeout: .seconds(180)) {
                let command = try homes[0].start(["token", account])
                try await check(command)
                return command.output.hasPrefix("access-\(account)-")
            }
        }
        #expect(server.deadGrants.isEmpty)
        let summary = counts.sorted(by: <).map { "\($0)=\($1)" }.joined(separator: " ")
        FileHandle.standardOutput.write(Data("soak \(subject) refreshes=\(server.refreshes.count) \(summary)\n".utf8))
    }

    private func disturb(_ kind: Disturbance) async throws {
        counts["\(kind)", default: 0] += 1
        switch kind {
        case .signal:
            // As a service manager would, to each process once.
            let victims = exchange(&commands, with: [])
            send([SIGINT, SIGTERM, SIGHUP][Int(random.next() % 3)], to: victims)
            for victim in victims { try await check(victim) }
        case .pause:
            let victims = exchange(&commands, with: [])
            let stopped = send(SIGSTOP, to: victims)
            let end = ContinuousClock.now + .milliseconds(500 + random.next() % 6000)
            if database != nil, random.next() % 2 == 0 {
                try await disturb(random.next() % 2 == 0 ? .restart : .terminatedConnections)
            }
            try await waitUntil("the pause to end") {
                try await keepBusy()
                return .now > end
            }
            for pid in stopped { kill(pid, SIGCONT) }
            commands += victims
        case .terminatedConnections:
            try await database?.terminateConnections()
        case .restart:
            try await database?.stop(random.next() % 2 == 0 ? .fast : .immediate)
            try await Task.sleep(for: .milliseconds(random.next() % 5000))
            try await database?.restart()
        case .tokenServerOutage:
            server.script(.init(503, ""), .init(raw: ""))
        }
    }

    /// Signals the commands and the processes in which they refresh, and returns all of them.
    @discardableResult
    private func send(_ number: Int32, to victims: [ChildProcess]) -> Set<Int32> {
        var signalled: Set<Int32> = []
        for victim in victims where victim.isRunning {
            victim.signal(number)
            signalled.insert(victim.pid)
            for child in ProcessTree(of: victim.pid).children where signalled.insert(child).inserted {
                kill(child, number)
            }
        }
        return signalled
    }

    /// Keeps more commands running than there are accounts.
    private func keepBusy() async throws {
        var running: [ChildProcess] = []
        for command in commands {
            if command.isRunning { running.append(command) } else { try await check(command) }
        }
        while running.count < 5 {
            let home = homes[Int(random.next() % UInt64(homes.count))]
            running.append(try home.start(["token", Self.accounts[Int(random.next() % 3)]]))
        }
        commands = running
    }

    private func check(_ command: ChildProcess) async throws {
        let outcome = try await command.wait()
        let allowed = [0, 1, 5] + [SIGINT, SIGTERM, SIGHUP].map { 128 + $0 }
        try #require(allowed.contains(outcome.status), "Exit \(outcome.status): \(outcome.errors)")
        counts["commands", default: 0] += 1
    }
}
