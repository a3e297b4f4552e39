/// What `KeyberthFiles` adds to ``Stores``, so that unlocking checks a key that this module cannot read.
package protocol FileKeyChecking {
    /// Throws `damaged` if the public key of class B files is not the store's. It does nothing while that is locked.
    func checkPublicFileKey(mending: Bool) async throws
}
