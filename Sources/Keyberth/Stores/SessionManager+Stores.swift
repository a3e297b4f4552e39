extension SessionManager {
    /// Makes a manager. Without an `authority` it neither refreshes nor revokes.
    public convenience init(stores: Stores, authority: TokenAuthority? = nil, options: Options = Options()) {
        self.init(stores.storage, authority: authority, options: options)
    }
}
