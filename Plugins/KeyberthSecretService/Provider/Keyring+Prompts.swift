#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

/// Everything that can involve a prompt object.
extension Keyring {
    /// Locks the collection, for every app.
    func lock() async throws {
        let lock: BusCall = BusCall(
            Service.path, Service.interface, "Lock", BusValue(paths: [collection.path]))
        let prompt: String = try await call(lock)[1].objectPath()
        if prompt != Service.nothing { _ = try await run(prompt) }
        // While KeePassXC is saving it reports the prompt as dismissed, and locks a moment later.
        let isLocked: Bool? = try await deadline.poll(pausing: .milliseconds(5) ... .milliseconds(100)) {
            try await isReportedLocked() ? true : nil
        }
        if isLocked == nil { throw deadline.missed(waitingFor: "the Secret Service to lock its collection") }
    }

    /// Unlocks collections or items. This is the one call that is meant to show a dialog.
    func unlock(_ paths: [String]) async throws {
        let unlock: BusCall = BusCall(Service.path, Service.interface, "Unlock", BusValue(paths: paths))
        let prompt: String = try await call(unlock)[1].objectPath()
        guard prompt != Service.nothing, try await !run(prompt) else { return }
        throw StoreError(.locked, "The keyring's prompt was dismissed, or could not be shown. Try again in a desktop.")
    }

    /// Unlocks a KWallet that is open already, and says whether it did.
    func openWalletSilently() async throws -> Bool {
        guard let wallet = link.wallet, try await wallet.opensSilently(self) else { return false }
        let unlock: BusCall = BusCall(Service.path, Service.interface, "Unlock", BusValue(paths: [collection.path]))
        let prompt: String = try await call(unlock)[1].objectPath()
        // Only running the prompt could show a dialog, so the wallet is asked again at the last moment.
        if prompt != Service.nothing, try await wallet.isOpen(self) { _ = try await run(prompt) }
        return try await !isReportedLocked()
    }

    /// Completes a change. KeePassXC hands out a prompt object for each, and does nothing until it is run. It shows
    /// no dialog for it while the collection is open, unless its user has asked to confirm such changes.
    func confirm(_ prompt: String) async throws {
        guard prompt != Service.nothing else { return }
        try await requireUnlocked()
        if try await run(prompt) { return }
        try await requireUnlocked()
        throw StoreError.declined
    }

    /// Returns false if the prompt was dismissed. One that is given up on is left as it is, because dismissing it
    /// can abort gnome-keyring.
    private func run(_ prompt: String) async throws -> Bool {
        let completion: Promise<BusValue> = Promise()
        events.expectCompletion(of: prompt, completion)
        defer { events.expectCompletion(of: prompt, nil) }
        _ = try await call(BusCall(prompt, Service.prompt, "Prompt", .string("")))
        return try await !completion.value(until: deadline, waitingFor: "the Secret Service's prompt")[0].flag()
    }
}
#endif
