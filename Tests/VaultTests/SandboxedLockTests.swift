import Foundation
import Keyberth
import KeyberthHarness
import KeyberthPluginKit
import KeyberthTestSupport
import Testing

private let bubblewrap = ["bwrap", "--dev-bind", "/", "/"]
private let bootID = "/proc/sys/kernel/random/boot_id"

@Suite(
    .enabled("It takes user namespaces.") { await succeeds("bwrap", "--dev-bind", "/", "/", "--unshare-user", "true") })
struct SandboxedLockTests {
    enum Confinement: CaseIterable {
        case userNamespace, hiddenBootID, ownBootID, otherPath

        func wrapper(in sandbox: Sandbox) throws -> [String] {
            let home = sandbox.home.path
            switch self {
            case .userNamespace: return bubblewrap + ["--unshare-user"]
            case .hiddenBootID: return bubblewrap + ["--tmpfs", "/proc/sys"]
            case .ownBootID: return bubblewrap + ["--ro-bind", try sandbox.write("\(UUID())\n", to: "boot"), bootID]
            case .otherPath:
                return bubblewrap + [
                    "--bind", "\(home)/data", "\(home)/mount", "--setenv", "XDG_DATA_HOME", "\(home)/mount",
                ]
            }
        }
    }

    @Test(arguments: Confinement.allCases, [Vault.Key.file, .passphrase])
    func aLockCrossesTheSandboxBothWays(_ confinement: Confinement, _ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        let (stores, wrapper) = (try await vault.open(), try confinement.wrapper(in: vault.sandbox))
        try await stores.set("C", "c")
        let flag = "\(vault.sandbox.dataFolder)/vault.lock-state"
        try await vault.sandbox.shell("cp \(flag) unlocked")
        let outcome = try await vault.sandbox.keyberth(under: wrapper, "lock", "--all")
        #expect(outcome.status == 0 && outcome.errors == "", "\(outcome.errors)")
        if key == .passphrase {
            // The keys themselves are gone, so putting the flag back opens nothing.
            try await vault.sandbox.shell("cp unlocked \(flag)")
        }
        #expect(try await stores.answer("C") == "beforeFirstUnlock")

        let inside = try Resident(in: vault.sandbox, under: wrapper)
        _ = try await inside.ask("unlock \(Backend.passphrase)")
        #expect(try await inside.ask("read C") == "c")
        try await stores.lockAll()
        #expect(try await inside.ask("read C") == "beforeFirstUnlock")
    }

    @Test func aLockThatCannotRemoveTheKernelsKeysSaysSoAndTheNextReaderDoes() async throws {
        let vault = try await Vault(.passphrase)
        let (stores, denial) = (try await vault.open(), [Products.worker, "without-kernel-keyring"])
        try await stores.set("C", "c")
        try await vault.sandbox.shell("cp $app/vault.lock-state unlocked")
        let outcome = try await vault.sandbox.keyberth(under: denial, "lock", "--all")
        #expect(outcome.status == 0 && outcome.errors.contains("did not reach the unlocked keys"), "\(outcome.errors)")
        #expect(try await stores.answer("C") == "beforeFirstUnlock")
        try await vault.sandbox.shell("cp unlocked $app/vault.lock-state")
        #expect(try await stores.answer("C") == "beforeFirstUnlock")
        try await stores.lockAll()
        #expect(try await vault.sandbox.keyberth(under: denial, "lock", "--all").errors == "")
    }

    @Test func aLockThatCannotReachTheFolderSaysSo() async throws {
        let vault = try await Vault()
        let folder = vault.sandbox.dataFolder
        let refused = try await vault.sandbox.keyberth(
            under: bubblewrap + ["--ro-bind", folder, folder], "lock", "--all")
        #expect(refused.status == 1 && refused.errors.contains("did not reach"), "\(refused.errors)")
        let hidden = bubblewrap + ["--tmpfs", folder, "--tmpfs", vault.sandbox.keyFolder]
        #expect(try await vault.sandbox.keyberth(under: hidden, "lock", "--all").errors.contains("did not reach"))
    }

    @Test func lockingACopyLeavesTheOriginalUnlocked() async throws {
        let vault = try await Vault(.passphrase)
        try await vault.open().set("C", "c")
        try await vault.sandbox.shell("cp -a . ../copy")
        let copy = ["env", "XDG_DATA_HOME=\(vault.sandbox.home.path)/copy"]
        #expect(try await vault.sandbox.keyberth(under: copy, "lock", "--all").status == 0)
        #expect(try await vault.open().answer("C") == "c")
    }
}

@Suite struct LockFlagTests {
    @Test func aLockNeverUndoesAFullLock() async throws {
        let home = try TemporaryHome()
        let (plain, full) = (LockFlag("\(home.path)/flag"), LockFlag("\(home.path)/flag"))
        for _ in 0..<500 {
            try full.set(.unlocked)
            DispatchQueue.concurrentPerform(iterations: 2) {
                try? $0 == 0 ? plain.set(.locked) : full.set(.beforeFirstUnlock)
            }
            try #require(try plain.state() == .beforeFirstUnlock)
        }
    }

    @Test func aChangeWaitsForTheOneInProgressAndSaysIfItCannot() throws {
        let home = try TemporaryHome()
        let (first, second) = (LockFlag("\(home.path)/flag"), LockFlag("\(home.path)/flag"))
        try first.changing { record in
            let error = #expect(throws: StoreError.self) { try second.changing(waiting: .zero) { try $0.set(.locked) } }
            #expect(error?.code == .timedOut)
            try record.set(.beforeFirstUnlock)
        }
        try second.set(.locked)
        #expect(try first.state() == .beforeFirstUnlock)
    }

    @Test(arguments: [Boot.hidden, 0x1234_5600]) func aLockFromBeforeTheMachineStartedIsOver(_ boot: UInt64) throws {
        let home = try TemporaryHome()
        let (file, flag) = (try OpenFile.updating("\(home.path)/flag"), LockFlag("\(home.path)/flag"))
        let boot = boot & ~0xFF
        try file.write(words: [boot | 2, 1, 1, 1, boot, 0, UInt64(Boot.now)], from: 0)
        #expect(try flag.state() == .beforeFirstUnlock)
        try file.write(words: [1], from: 6)
        try #require(
            futimens(file.descriptor, [timespec(tv_sec: 1, tv_nsec: 0), timespec(tv_sec: 1, tv_nsec: 0)]) == 0)
        #expect(try flag.state() == .unlocked)
    }
}
