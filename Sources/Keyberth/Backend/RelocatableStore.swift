/// A store that remembers where this machine has used it, and takes an empty database elsewhere for a mistake.
package protocol RelocatableStore: SecretStore {
    /// Lets this value start afresh where it is configured, as the target of a migration must.
    func allowRelocation()

    /// Records that the configured place is the right one, even if nothing was stored there.
    func finishRelocation() async throws
}
