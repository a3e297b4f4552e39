import Foundation
import Keyberth
import KeyberthTestSupport
import KeyberthTesting

/// One random interleaving of three processes' operations on two accounts, checked against the model at each step.
final class History: @unchecked Sendable {
    /// What a history got round to, so that a test can tell that the hard cases occur.
    enum Milestone: CaseIterable {
        case refresh, refreshWhileLocked, rejection, reuseAfterCrash, revocation, lateWrite, signOutDuringRefresh
        case secondProvider, providerLacking, imported, importAfterSignOut
        case cachedRead, changeDuringMigration, writeMetTheSwitch, killedMigration
    }

    let ground: Ground
    let server: ModelServer
    let clock = ManualClock(now: Date(timeIntervalSince1970: 1_000_000))
    let accounts: [AccountModel]
    let protection: Protection
    var random: SeededGenerator
    var lockState = LockState.unlocked
    /// The site that has the data, and whether the first one has given it up.
    var (home, hasSwitched) = (0, false)
    var mustBeRevoked: Set<Int> = []
    var milestones: Set<Milestone> = []
    private(set) var trace: [String] = []
    private(set) var steps = 0

    private var processes = ["p", "q", "r"].map(SimulatedProcess.init)
    private var lateWrites:
        [(operation: Operation, call: SimulatedProcess.Call, apply: @Sendable () async throws -> Void)] = []
    private var faultPercent: Int
    private var grants = 0

    init(seed: UInt64, on ground: Ground) throws {
        self.ground = ground
        var random = SeededGenerator(state: seed)
        server = ModelServer(rotates: random.next() % 4 > 0)
        accounts = try ["ada", "bob"].prefix(ground.hasOneAccount ? 1 : 2).map { try AccountModel("\($0)\(seed)") }
        protection = [.afterFirstUnlock, .whenUnlocked][Int(random.next() % 2)]
        faultPercent = [0, 3, 12][Int(random.next() % 3)]
        self.random = random
    }

    var stores: Stores { ground.sites[home].stores }

    func roll(_ sides: Int) -> Int { Int(random.next() % UInt64(sides)) }

    /// Throws the first violation, with all that led to it.
    func run(turns: Int) async throws {
        var failure: (any Error)?
        do {
            let faults = exchange(&faultPercent, with: 0)
            try await complete(.signIn, on: accounts[0], in: processes[0])
            faultPercent = faults
            for _ in 0..<turns { try await takeTurn() }
            try await settle()
        } catch {
            failure = error
        }
        for process in processes { await process.kill() }
        if let failure { throw Violation(description: "\(failure)\n\(trace.joined(separator: "\n"))") }
    }

    private func takeTurn() async throws {
        let index = roll(processes.count)
        let process = processes[index]
        clock.advance(by: .seconds(roll(2)))
        switch roll(100) {
        case 0..<3:
            try await kill(index)
        case 3..<12:
            try await setLockState(lockState != .unlocked ? .unlocked : [.locked, .beforeFirstUnlock][roll(2)])
        case 12..<14:
            trace.append("the server ends a grant")
            server.dead.insert(1 + roll(grants))
        case 14..<20 where !lateWrites.isEmpty:
            try await landLateWrite()
        default:
            if process.nextCall == nil {
                try await begin(nextKind(), on: accounts[roll(5) / 4 % accounts.count], in: process)
            }
            // Runs of very different lengths let one operation slip wholly between two steps of another.
            for _ in 0..<[1, 2, 4, 8, 30][roll(5)] where process.nextCall != nil {
                try await step(process)
                if process.nextCall == .lock || (process.nextCall == .reply && roll(2) == 0), roll(2) == 0 { break }
            }
        }
    }

    private func nextKind() -> Operation.Kind {
        if ground.migrates, !isMigrating, roll(home == 0 ? 4 : 20) == 0 { return .migrate }
        let kinds = (Operation.Kind.allCases + [.token, .token, .token, .token, .signOut]).filter {
            $0 != .migrate && ($0 != .switchAccount || accounts.count > 1)
        }
        return kinds[roll(kinds.count)]
    }

    private var isMigrating: Bool { processes.contains { $0.nextCall != nil && $0.operation?.kind == .migrate } }

    /// Lets everything finish with no more faults, and checks what is left.
    private func settle() async throws {
        faultPercent = 0
        try await setLockState(.unlocked)
        for _ in 0..<500 {
            for process in processes where process.nextCall != nil { try await step(process) }
            if processes.allSatisfy({ $0.nextCall == nil }) { break }
        }
        try require(processes.allSatisfy { $0.nextCall == nil }, "An operation does not end.")
        while !lateWrites.isEmpty { try await landLateWrite() }
        if ground.migrates {
            try await complete(.migrate, on: accounts[0], in: processes[0])
            for process in processes where process.opened?.stores.configuration.sessions.backend != "target" {
                process.opened = nil
            }
        }
        for process in processes where process.opened != nil || process === processes[0] {
            try await complete(.finishWork, on: accounts[0], in: process)
        }
        try await checkRemains()
        for account in accounts where account.lastSeen != nil {
            try await complete(.token, on: account, in: processes[0])
        }
    }

    private func complete(_ kind: Operation.Kind, on account: AccountModel, in process: SimulatedProcess) async throws {
        try await begin(kind, on: account, in: process)
        for _ in 0..<500 where process.nextCall != nil { try await step(process) }
        try require(process.nextCall == nil, "An operation does not end.")
    }

    private func begin(_ kind: Operation.Kind, on account: AccountModel, in process: SimulatedProcess) async throws {
        grants += 1
        let operation = Operation(
            kind, account: account, other: accounts.first { $0 !== account } ?? account, grant: grants,
            stillLanding: Set(lateWrites.compactMap(\.operation.grant)))
        if kind == .restore { operation.backup = backup(of: account, grant: grants) }
        trace.append("\(process.name) begins \(kind) of \(account.id) \(operation.grant.map { "as \($0)" } ?? "")")
        process.operation = operation
        await process.start { await self.perform(operation, in: process) }
        if let violation = operation.violation { throw violation }
        if kind == .read || kind == .token, process.nextCall == nil { milestones.insert(.cachedRead) }
    }

    private func step(_ process: SimulatedProcess) async throws {
        guard let call = process.nextCall, let operation = process.operation else { return }
        var fate = SimulatedProcess.Fate.succeeds
        if roll(100) < (call.isChange || call == .reply ? faultPercent : faultPercent / 4) {
            let fates: [SimulatedProcess.Fate] = [.fails, .timesOutYetApplies, .appliesLate]
            fate = fates[roll(call == .journalWrite || call == .commitWithWrite ? 3 : call.isChange ? 2 : 1)]
            if let grant = operation.unsavedGrant, call == .reply { server.excused.insert(grant) }
        }
        steps += 1
        if call != .read && call != .lock || fate != .succeeds { trace.append("  \(process.name) \(call) \(fate)") }
        if call.isChange { allowEffects(of: operation) }
        let before = operation.account.possible.subtracting([Token.signedOut])
        let wasSure = operation.account.lastSeen.map { before == [$0.grant] } == true && lockState == .unlocked
        if call.isChange, isMigrating, operation.kind != .migrate { milestones.insert(.changeDuringMigration) }
        await process.step(fate)
        if call == .write || call == .commitWithWrite, process.didApply, operation.unsavedGrant.take() != nil,
            lockState != .unlocked
        {
            milestones.insert(.refreshWhileLocked)
        }
        if let apply = process.lateWrite.take() { lateWrites.append((operation, call, apply)) }
        if call == .journalWrite { dropLateCommits(before: operation) }
        if let violation = operation.violation { throw violation }
        // A step that only reads changes nothing to observe.
        guard call.isChange else { return }
        try await observe()
        if operation.kind == .signOut, wasSure, operation.account.lastSeen == nil {
            // A save under way counts as having come first, and a save revokes nothing.
            let isSaving = processes.contains { $0.nextCall != nil && $0.operation?.kind == .save }
            if !isSaving { mustBeRevoked.formUnion(before) }
            if processes.contains(where: { $0.nextCall == .reply }) { milestones.insert(.signOutDuringRefresh) }
        }
    }

    private func allowEffects(of operation: Operation) {
        let ending = operation.allowEffects()
        for other in processes.compactMap(\.operation) {
            other.seen.formUnion(other.account.possible)
            if other.account === ending { other.overlapsAnEnding = true }
        }
    }

    /// A sign-out's mark refuses a sign-in that is still on its way. No commit takes longer than a mark is kept.
    private func dropLateCommits(before operation: Operation) {
        if operation.kind == .prune { lateWrites.removeAll { $0.call == .commitWithWrite } }
    }

    private func landLateWrite() async throws {
        let (operation, _, apply) = lateWrites.remove(at: roll(lateWrites.count))
        dropLateCommits(before: operation)
        trace.append("a late write of \(operation.kind) lands")
        milestones.insert(.lateWrite)
        allowEffects(of: operation)
        // One that is refused by then changes nothing.
        try? await apply()
        try await observe()
    }

    private func kill(_ index: Int) async throws {
        let process = processes[index]
        trace.append("\(process.name) is killed")
        if let grant = process.operation?.unsavedGrant { server.excused.insert(grant) }
        if process.nextCall != nil, process.operation?.kind == .migrate { milestones.insert(.killedMigration) }
        await process.kill()
        processes[index] = SimulatedProcess(name: process.name)
    }

    private func setLockState(_ state: LockState) async throws {
        guard state != lockState else { return }
        trace.append("the store is \(state)")
        for site in ground.sites { try await site.setLockState(state) }
        lockState = state
        try await observe()
    }

    private func observe() async throws {
        guard try await findData() else { return }
        for account in accounts {
            switch try await stores.sessions.read(account.id) {
            case .value(let session): try account.observe(Token(session.accessToken))
            case .missing: try account.observe(nil)
            case .temporarilyUnavailable(let reason):
                try require(reason.needsUnlock && lockState != .unlocked, "\(account.id) is \(reason).")
            }
            guard !account.endedOwners.isEmpty,
                case .value(let snapshot) = try await stores.snapshots.read(account.widget),
                let owner = snapshot.owner
            else { continue }
            try require(!account.endedOwners.contains(owner), "A snapshot of \(account.id) outlived its session.")
        }
    }
}
