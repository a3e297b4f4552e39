import Foundation
import Testing

/// KEYBERTH_POWER_CUTS sets the number of cuts on each file system, and KEYBERTH_SOAK_SEED the seed.
///
/// Once cuts are asked for by number, a machine that cannot make them fails the tests.
@Suite(
    .enabled("It takes root and loop devices.") {
        if ProcessInfo.processInfo.environment["KEYBERTH_POWER_CUTS"] != nil { return true }
        return await succeeds("unshare", "--mount", "test", "-w", "/dev/loop-control")
    })
struct PowerCutTests {
    private let cuts: Int
    private let seed: Int
    /// All that write to local files, as far as each gets a few cuts.
    private let subjects: [SoakSubject]

    init() throws {
        (cuts, seed) = try (soakSetting("KEYBERTH_POWER_CUTS", or: 4), soakSetting("KEYBERTH_SOAK_SEED", or: 1))
        subjects = Array(SoakSubject.allCases.filter { $0 != .postgres }.prefix(max(1, cuts / 4)))
    }

    @Test(arguments: LoopDisk.Format.allCases)
    func cutsLoseTearAndReviveNothing(on format: LoopDisk.Format) async throws {
        for subject in subjects {
            let (share, start) = (soakShare(of: cuts, for: subject, among: subjects), ContinuousClock.now)
            var run = try await SoakRun(subject, on: LoopDisk(format), seed: seed)
            // One subject's fault leaves the others to be tried.
            await #expect(throws: Never.self) {
                for round in 0..<share { try await run.interrupt(round: round) }
            }
            let seconds = (.now - start).components.seconds
            soakReport("cuts \(format) \(subject) seed=\(seed) \(run.summary) seconds=\(seconds)")
            #expect(run.interrupted > 0 || share < 20, "No cut came during a change.")
        }
    }

    /// The control. `eatmydata` preloads a library in which fsync and fdatasync do nothing.
    @Test(arguments: LoopDisk.Format.allCases)
    func cutsDoLoseWhatWasNeverFlushed(on format: LoopDisk.Format) async throws {
        for subject in subjects {
            var run = try await SoakRun(subject, on: LoopDisk(format), seed: seed)
            // The same checks pass while the flushes work, so the fault that follows is of their absence.
            try await run.interrupt(round: 0)
            run.wrapper = ["eatmydata"]
            let fault = await #expect(throws: SoakFault.self, "\(subject) lost nothing, so its cuts prove nothing.") {
                for round in 1...40 { try await run.interrupt(round: round) }
            }
            soakReport("control \(format) \(subject): \(fault?.description.prefix { $0 != "\n" } ?? "no fault")")
        }
    }

    @Test func aDiskTellsItsOwnFileSystemFromAnother() async throws {
        let (own, other) = try await (LoopDisk(.ext4), LoopDisk(.ext4))
        try own.checkIsOwn(own.openRoot())
        #expect(throws: LoopDisk.ForeignFileSystem.self) { try own.checkIsOwn(other.openRoot()) }
    }
}
