import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Synchronization
import Testing

/// One watcher for each of many widgets.
private final class Crowd: Sendable {
    private final class Log: Sendable {
        let seen = Mutex<[Int: [String]]>([:])
    }

    private let log = Log()
    private let tasks: [Task<Void, any Error>]

    init(_ count: Int, on snapshots: any WidgetSnapshotStore) async throws {
        tasks = (0..<count).map { [log] index in
            Task {
                for try await outcome in snapshots.changes(of: try WidgetID("w\(index)")) {
                    let text =
                        if case .temporarilyUnavailable(let reason) = outcome { "\(reason)" } else {
                            try outcome.get()?.decode(String?.self) ?? "nothing"
                        }
                    log.seen.withLock { $0[index, default: []].append(text) }
                }
            }
        }
        try await waitUntil("every watcher's first answer", timeout: .seconds(240)) {
            log.seen.withLock { $0.count } == count
        }
    }

    deinit { for task in tasks { task.cancel() } }

    var answers: Int { log.seen.withLock { $0.values.reduce(0) { $0 + $1.count } } }

    func sees(_ text: String, at index: Int) async throws {
        try await waitUntil(text) { log.seen.withLock { $0[index]?.last } == text }
    }
}

@Suite struct WatcherTests {
    @Test(arguments: Metered.backends) func aPublishReadsOnlyItsOwnWidget(_ backend: Backend) async throws {
        let app = try await Metered(backend)
        try await inParallel(300) { try await app.publish("w\($0)") }
        let writer = try await app.running.replica().open().snapshots
        let crowd = try await Crowd(300, on: app.stores.snapshots)
        let cost = try await app.cost {
            try await writer.publish(WidgetSnapshot(content: "unrelated"), to: WidgetID("other"))
            try await writer.publish(WidgetSnapshot(content: "new"), to: WidgetID("w7"))
            try await crowd.sees("new", at: 7)
        }
        #expect(cost.queries < 60 && crowd.answers == 301)
        try await writer.remove(WidgetID("w8"))
        try await crowd.sees("nothing", at: 8)
        try await app.stores.lockAll()
        try await crowd.sees("beforeFirstUnlock", at: 299)
        try await app.stores.unlock()
        try await crowd.sees("content", at: 299)
    }

    @Test(arguments: [true, false]) func tenThousandShareOneInotifyInstance(holdsSnapshots: Bool) async throws {
        let running = try await Backend.vault.start(holdsSnapshots: holdsSnapshots)
        let snapshots = try await running.open().snapshots
        try await snapshots.publish(WidgetSnapshot(content: "old"), to: WidgetID("w9999"))
        let crowd = try await Crowd(10_000, on: snapshots)
        let instances = try Folder.names(in: "/proc/self/fdinfo").count { name in
            (try? OpenFile.stream("/proc/self/fdinfo/\(name)").read(upTo: 400)).map {
                String(decoding: $0, as: UTF8.self).contains("inotify wd")
            } == true
        }
        // The other is for readers, who ask it whether anything has changed.
        #expect((1...2).contains(instances))
        try await running.open().snapshots.publish(WidgetSnapshot(content: "new"), to: WidgetID("w9999"))
        try await crowd.sees("new", at: 9999)
        #expect(crowd.answers == 10_001)
    }

    @Test func aStoreThatWasOnlySlowIsAskedAgain() async throws {
        final class Slow: WatchedSnapshots {
            let reads = Atomic(0)

            func read(_ widget: WidgetID) -> ReadOutcome<WidgetSnapshot> {
                reads.add(1, ordering: .relaxed).newValue < 3 ? .temporarilyUnavailable(.timedOut) : .missing
            }

            func signals() -> (all: ChangeSignals?, some: ChangeSignals?) { (nil, nil) }
            func versions(of widgets: [WidgetID]) -> [WidgetID: Int]? { nil }
        }

        let watchers = WidgetWatchers(Slow())
        let answers = Task {
            try await watchers.changes(of: WidgetID("w")).prefix(2).reduce(into: []) { $0.append($1) }
        }
        let limit = Task {
            try await Task.sleep(for: .seconds(240))
            answers.cancel()
        }
        defer { limit.cancel() }
        #expect(try await answers.value == [ReadOutcome.temporarilyUnavailable(.timedOut), .missing])
    }
}
