extension Stores {
    /// Whether any of the stores is behind a passphrase or a PIN.
    public var usesPassphrase: Bool { KeyAdministration(opened).usesPassphrase }

    /// Makes the stores that do not exist yet, and says whether there were any.
    /// Only a store with a passphrase needs this: the others are made on first use.
    /// For the key `tpm`, `passphrase` is the PIN. A store that is made on first use has none.
    @discardableResult
    public func initialize(passphrase: Secret? = nil) async throws -> Bool {
        try await KeyAdministration(opened).initialize(passphrase: passphrase)
    }

    /// Changes the passphrase of every store that has one. The keys and records stay as they are.
    /// If it is interrupted between two stores, call it again.
    public func changePassphrase(from old: Secret, to new: Secret) async throws {
        try await KeyAdministration(opened).changePassphrase(from: old, to: new)
    }

    /// Encrypts every record under new keys, while other processes go on working. After a kill, call it again.
    @discardableResult
    public func rekey(passphrase: Secret? = nil, progress: @escaping @Sendable (WorkProgress) -> Void = { _ in })
        async throws -> RekeyReport
    {
        try await KeyAdministration(opened).rekey(passphrase: passphrase, progress: progress)
    }

    /// Removes the items and browser sessions that have expired, and returns how many. It returns 0 at once while
    /// another process sweeps. A process that saves such things does this by itself, once a minute.
    ///
    /// A clock may have jumped, so they are removed by a call at least an hour after one that found them expired.
    /// They read as missing meanwhile.
    @discardableResult
    public func sweep() async throws -> Int { try await Sweeper(storage).run() }

    /// What is wrong and how to mend it, and what the configuration does and does not protect against. It mends nothing.
    public func examine() async -> [Finding] { await Examination(opened).run(fileKeys: self as? any FileKeyChecking) }

    /// Moves the app's sessions, sign-out marks, items, file keys and snapshots to the backends of `target`, and signs
    /// nobody out. It copies, verifies, switches, and only then deletes. After a failure or a kill, call it again.
    ///
    /// Both stores must be unlocked, or opened by the passphrases in `options`, and the target must be empty. Reads go
    /// on meanwhile and writes wait. From the switch on, `source` throws ``StoreError/Code/migrated``: open the stores
    /// anew with `target`. No configuration file is changed.
    ///
    /// If both configurations name the same store with different keys, it moves to the target's key source in place;
    /// that needs each side's passphrase, if it has one. If the keys are the same too, the source is the one that was last in use on this machine.
    @discardableResult
    public static func migrate(
        from source: StoreConfiguration, to target: StoreConfiguration, plugins: [StorePlugin],
        options: MigrationOptions = MigrationOptions(),
        progress: @escaping @Sendable (MigrationStage, WorkProgress) -> Void = { _, _ in }
    ) async throws -> MigrationReport {
        try await Migration.run(from: source, to: target, plugins: plugins, options: options, progress: progress)
    }
}
