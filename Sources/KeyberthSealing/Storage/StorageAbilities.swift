#if Sodium
/// A storage that has a version for each account's rows together, and can tell it faster than it can read them.
public protocol VersionedStorage: SealedStorage {
    /// A number that changes before the header or any row with this account hash does, and never comes back.
    /// Without a hash, it is the header's alone. It waits for nothing, and is nil when the storage cannot tell.
    func version(ofAccount hash: [UInt8]?) -> UInt64?
}

/// A storage on a server, which remembers where this machine has found the store. So an empty database, or another
/// one, is an error and no sign-out. The source and the target of a migration share one data folder.
public protocol RelocatableStorage: SealedStorage {
    /// Tells which store was found, and throws if another was expected. `identity` stays the same through every rekey.
    /// It is zero for a place that is the right one although nothing is stored there yet.
    func recognize(identity: Int64) async throws

    /// Lets this value find no store, or another one, as the target of a migration must.
    func allowRelocation()
}
#endif
