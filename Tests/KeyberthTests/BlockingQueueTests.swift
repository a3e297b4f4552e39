import Keyberth
import KeyberthSystem
import Synchronization
import Testing

@Suite struct BlockingQueueTests {
    private final class Tally: Sendable {
        let alive = Atomic(0)
    }

    /// Stands for a draft or a lock, which cleans up when it is freed.
    private final class Resource: Sendable {
        let tally: Tally

        init(_ tally: Tally) {
            self.tally = tally
            tally.alive.add(1, ordering: .sequentiallyConsistent)
        }

        deinit { tally.alive.subtract(1, ordering: .sequentiallyConsistent) }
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
}
