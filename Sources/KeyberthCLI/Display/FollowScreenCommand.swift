#if SecretService
import Keyberth
import KeyberthLogind

extension Command {
    static let followScreen: Command = Command(
        name: "follow-screen", summary: "Lock the store with the screen, until this command is stopped.",
        details:
            "It locks as `lock` does: lockGraceSeconds after systemd-logind reports a locked screen, and at once before "
            + "sleep and at logout. A store with no passphrase unlocks with the screen. With --json it prints the "
            + "lockState now and at each change."
    ) { call in
        let stores: Stores = try await call.openStoresAsTheyAre()
        if call.wantsJSON { BrokenPipe.endProcessWhenReaderGoes() }
        try await ScreenLock(stores) { warn(of: $0, in: call) }.follow {
            guard call.wantsJSON else { return Console.note("Following the screen lock. Stop it with Ctrl-C.") }
            Task {
                do {
                    for try await state in stores.lockStates() {
                        try call.report(JSON(["lockState": .string(state.description)]))
                    }
                } catch {
                    warn(of: error, in: call)
                }
            }
        }
    }

    /// Locking goes on after a failure, so it is no reason to exit.
    private static func warn(of error: any Error, in call: Invocation) {
        let failure: StoreError = StoreError(reporting: error)
        Console.note(call.wantsJSON ? JSON(["error": failure.json]).text : "keyberth: warning: \(failure.message)")
    }
}
#endif
