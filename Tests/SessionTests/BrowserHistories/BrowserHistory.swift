import Foundation
import KeyberthSealing
import KeyberthTestSupport
import KeyberthTesting

@testable import Keyberth
@testable import KeyberthServer

/// One random interleaving of three replicas' calls on the browser sessions of two users. The replicas run the code of
/// the vault and PostgreSQL, down to their storage.
final class BrowserHistory: @unchecked Sendable {
    enum Milestone: CaseIterable {
        case lateWrite, expiry, severalEndedAtOnce, blankedSnapshot, sweep
    }

    static let (idle, lifetime) = (100.0, 300.0)

    let clock = ManualClock(now: Date(timeIntervalSince1970: 1_000_000))
    var browsers: [BrowserModel] = []
    /// For each widget, whether the owner that it was published for has ended.
    var widgets: [WidgetID: () -> Bool] = [:]
    var milestones: Set<Milestone> = []
    private(set) var steps = 0
    private(set) var trace: [String] = []

    private let base: any EventStorage
    private var configuration: StoreConfiguration
    private let isShared: Bool
    private var random: SeededGenerator
    private var faultPercent: Int
    private var latestTime = Date.distantPast
    private var processes = ["p", "q", "r"].map(SimulatedProcess.init)
    private var operations: [BrowserOperation?] = [nil, nil, nil]
    private var lateWrites: [(operation: BrowserOperation, apply: @Sendable () async throws -> Void)] = []
    private var observer: Stores!

    init(seed: UInt64, on base: any EventStorage, configuration: StoreConfiguration, isShared: Bool) async throws {
        (self.base, self.configuration, self.isShared) = (base, configuration, isShared)
        random = SeededGenerator(state: seed)
        faultPercent = [0, 4, 15][Int(random.next() % 3)]
        self.configuration.now = { [clock] in clock.now }
        self.configuration.timeout = .seconds(600)
        observer = try await open(base)
        try await observer.initialize()
    }

    func roll(_ sides: Int) -> Int { Int(random.next() % UInt64(sides)) }

    func run(turns: Int) async throws {
        var failure: (any Error)?
        do {
            let start = try await observer.events.cursor()
            for _ in 0..<turns { try await takeTurn() }
            try await settle()
            try await checkEvents(after: start)
        } catch {
            failure = error
        }
        for process in processes { await process.kill() }
        if let failure { throw Violation(description: "\(failure)\n\(trace.joined(separator: "\n"))") }
    }

    func stores(of process: SimulatedProcess) async throws -> Stores {
        if let stores = process.opened?.stores { return stores }
        let stores = try await open(SteppedSharedStorage(process: process, base: base))
        var options = SessionManager.Options()
        options.worksInBackground = false
        process.opened = (stores, SessionManager(stores: stores, options: options))
        return stores
    }

    private func open(_ storage: any SealedStorage) async throws -> Stores {
        let plugin = StorePlugin(name: configuration.sessions.backend, isShared: isShared) { _ in storage }
        return try await Stores(unchecked: configuration, plugins: [plugin])
    }

    private func takeTurn() async throws {
        let index = roll(processes.count)
        clock.advance(by: .seconds([0, 1, 3, 8][roll(4)]))
        if roll(40) == 0 { clock.advance(by: .seconds([70, -40][roll(2)])) }
        // A sweep removes only what has been expired for an hour.
        if operations.contains(where: { $0?.kind == .sweep }), roll(12) == 0 { clock.advance(by: .seconds(3600)) }
        latestTime = max(latestTime, clock.now)
        switch roll(100) {
        case 0..<3:
            trace.append("\(processes[index].name) is killed")
            await processes[index].kill()
            processes[index] = SimulatedProcess(name: processes[index].name)
        case 3..<12 where !lateWrites.isEmpty: try await landLateWrite()
        default:
            if processes[index].nextCall == nil { try await begin(in: index) }
            for _ in 0..<[1, 2, 3, 5, 30][roll(5)] where processes[index].nextCall != nil { try await step(index) }
        }
    }

    private func begin(in index: Int) async throws {
        let usable = browsers.suffix(4).filter { !$0.ids.isEmpty }
        let kinds = BrowserOperation.Kind.allCases + [.signIn, .signIn, .signIn, .read, .update, .update, .publish]
        let kind = usable.count(where: { !$0.hasEnded }) < 2 ? .begin : kinds[roll(kinds.count)]
        if kind == .begin {
            browsers.append(BrowserModel(number: browsers.count, account: try AccountID(roll(5) == 0 ? "bob" : "ada")))
        }
        let browser = kind == .begin ? browsers[browsers.count - 1] : usable[roll(usable.count)]
        let id =
            browser.ids.isEmpty
            ? Secret("") : browser.ids[roll(6) == 0 ? roll(browser.ids.count) : browser.ids.count - 1]
        let record = SessionID.record(for: id)
        let device = browser.stored.flatMap { $0.record.id == record ? $0.record.device : nil }
        let operation = BrowserOperation(kind, of: browser, id: id, device: device, among: browsers)
        trace.append(
            "\(processes[index].name) begins \(kind) of \(browser.number), \(browser.account), at \(clock.now.wholeSeconds % 10_000)"
        )
        operations[index] = operation
        nonisolated(unsafe) let shared = operation
        await processes[index].start { [process = processes[index]] in await self.perform(shared, in: process) }
        if let violation = operation.violation { throw violation }
    }

    private func step(_ index: Int) async throws {
        let process = processes[index]
        guard let call = process.nextCall, let operation = operations[index] else { return }
        var fate = SimulatedProcess.Fate.succeeds
        if roll(100) < (call.isChange ? faultPercent : faultPercent / 4) {
            fate = [.fails, .timesOutYetApplies, .appliesLate][roll(call.isChange ? 3 : 1)]
        }
        steps += 1
        trace.append("  \(process.name) \(call) \(fate)")
        // The call may return within this step, and its answer is checked against what the change left.
        nonisolated(unsafe) let shared = operation
        process.afterChange = { [self] in
            do { try await observe(after: shared) } catch { shared.violation = Violation(description: "\(error)") }
        }
        await process.step(fate)
        if let apply = process.lateWrite.take() { lateWrites.append((operation, apply)) }
        if let violation = operation.violation { throw violation }
    }

    private func landLateWrite() async throws {
        let (operation, apply) = lateWrites.remove(at: roll(lateWrites.count))
        trace.append("a late write of \(operation.kind) lands")
        milestones.insert(.lateWrite)
        do { try await apply() } catch is Refusal {}
        try await observe(after: operation)
    }

    private func observe(after operation: BrowserOperation) async throws {
        var found: [Int: [BrowserModel.Stored]] = [:]
        let store = observer.storage.store
        for listing in try await store.list(service: SecretID.browserService, account: nil) {
            guard let stored = try await store.read(listing.id).get() else { continue }
            let basket = try stored.value.decode(Basket.self, of: "basket")
            let record = try BrowserRecord(listing.id, stored: stored.details, version: nil)
            found[basket.browser, default: []].append(
                .init(record: record, items: basket.items, expiry: stored.details.expiresAt ?? .distantFuture))
        }
        let (covered, mayEnd) = (operation.covered.filter { !$0.hasEnded }, browsers.map(operation.mayEnd))
        for (browser, mayEnd) in zip(browsers, mayEnd) {
            let hadEnded = browser.hasEnded
            try browser.observe(found[browser.number] ?? [], mayEnd: mayEnd, latestTime: latestTime)
            if browser.hasEnded, !hadEnded, !mayEnd { milestones.insert(operation.kind == .sweep ? .sweep : .expiry) }
        }
        let ended = covered.count(where: \.hasEnded)
        try require(ended == 0 || ended == covered.count, "A sign-out of several took more than one step.")
        if ended > 1 { milestones.insert(.severalEndedAtOnce) }
        try await checkSnapshots()
    }

    func checkSnapshots() async throws {
        for (widget, hasEnded) in widgets where hasEnded() {
            let state = try await observer.snapshots.read(widget).get()?.state
            try require(state != .signedIn, "The snapshot \(widget) outlived its owner.")
            if state == .signedOut { milestones.insert(.blankedSnapshot) }
        }
    }

    /// Lets everything finish with no more faults. A day later, a sweep must leave nothing of the sessions.
    private func settle() async throws {
        faultPercent = 0
        for _ in 0..<500 {
            for index in processes.indices where processes[index].nextCall != nil { try await step(index) }
        }
        try require(processes.allSatisfy { $0.nextCall == nil }, "A call does not end.")
        while !lateWrites.isEmpty { try await landLateWrite() }
        for name in ["ada", "bob"] {
            try await BrowserSessions<Basket>(observer).signOutEverywhere(AccountID(name))
        }
        clock.advance(by: .seconds(90_000))
        for _ in 0..<3 {
            try await observer.sweep()
            clock.advance(by: .seconds(3600))
        }
        for listing in try await observer.storage.store.list(service: nil, account: nil) {
            try require(listing.id.category != .browser, "\(listing.id) is left.")
            guard listing.id.category == .snapshot else { continue }
            let text = try await observer.storage.store.read(listing.id).get()?.value.revealText()
            try require(text?.contains("private") == false, "\(listing.id) was never blanked.")
            try await observer.storage.store.remove(listing.id, expecting: nil)
        }
    }

    /// An expiry and a sign-out that meet may both be told.
    private func checkEvents(after start: EventCursor) async throws {
        let told = Dictionary(grouping: try await observer.events.entries(after: start).map(\.event), by: \.device)
        try require(
            Set(told.keys) == Set(browsers.flatMap(\.devices)), "The events are not of the sessions that there were.")
        for kinds in told.values.map({ $0.map(\.kind) }) {
            try require(
                kinds.first == .signedIn && (2...3).contains(kinds.count) && !kinds.dropFirst().contains(.signedIn)
                    && kinds.count(where: { $0 == .signedOut }) <= 1, "A session's events are \(kinds).")
        }
    }
}

extension BrowserSessions<Basket> {
    init(_ stores: Stores) {
        self.init(stores, idleTimeout: .seconds(BrowserHistory.idle), lifetime: .seconds(BrowserHistory.lifetime))
    }
}
