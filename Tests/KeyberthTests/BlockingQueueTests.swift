import Glibc
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Synchronization
import Testing

@Suite struct BlockingQueueTests {
    private final class Tally: Sendable {
        let alive = Atomic(0)
        let freedElsewhere = Atomic(false)
    }

    /// Stands for a draft or a lock, which cleans up when it is freed.
    private final class Resource: Sendable {
        let tally: Tally
        let maker = pthread_self()

        init(_ tally: Tally) {
            self.tally = tally
            tally.alive.add(1, ordering: .sequentiallyConsistent)
        }

        deinit {
            tally.freedElsewhere.store(pthread_self() != maker, ordering: .sequentiallyConsistent)
            tally.alive.subtract(1, ordering: .sequentiallyConsistent)
        }
    }

    /// Otherwise a failed call could return, and its process end, before its draft was removed.
    @Test func whatWorkReturnedIsFreedAsSoonAsItsCallerDropsIt() async throws {
        let queue = BlockingQueue("the test")
        var late = 0
        for _ in 0..<20_000 {
            let tally = Tally()
            _ = try await queue.perform(within: .seconds(60)) { _ in Resource(tally) }
            late += tally.alive.load(ordering: .sequentiallyConsistent)
        }
        #expect(late == 0)
    }

    /// Its cleanup may block on the disk that was too slow, which must hold up neither the caller nor other deadlines.
    @Test func whatComesTooLateIsFreedOnTheQueue() async throws {
        let strays = try await Array(0..<400).concurrentMap(width: 16) { _ in
            let (queue, tally) = (BlockingQueue("the test"), Tally())
            do {
                _ = try await queue.perform(within: .milliseconds(1)) { call in
                    while !call.isCancelled { usleep(50) }
                    return Resource(tally)
                }
                return false
            } catch let error as StoreError where error.code == .timedOut {
                try await queue.perform(within: .seconds(60)) { _ in }
                return tally.freedElsewhere.load(ordering: .sequentiallyConsistent)
                    || tally.alive.load(ordering: .sequentiallyConsistent) != 0
            }
        }
        #expect(strays.count { $0 } == 0)
    }

    @Test func aWriteToAClosedPipeDoesNotEndTheApp() async throws {
        let outcome = try await Sandbox().startWorker("write-to-closed-pipe").wait()
        #expect(outcome.status == 0 && outcome.output == "EPIPE\n", "\(outcome.errors)")
    }
}
