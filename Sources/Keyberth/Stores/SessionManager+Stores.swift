extension SessionManager {
    /// Makes a manager. Without an `authority` it does not refresh, and leaves revocations to a manager that has one.
    public convenience init(stores: Stores, authority: TokenAuthority? = nil, options: Options = Options()) {
        self.init(stores: stores, providers: authority.map { [Providers.defaultName: $0] } ?? [:], options: options)
    }

    /// Makes a manager for several providers, by name. Each session's tokens go only to the one that it came from.
    ///
    /// Sessions that were stored with no word of their origin belong to the one named `default`.
    public convenience init(stores: Stores, providers: [String: TokenAuthority], options: Options = Options()) {
        self.init(stores.storage, providers: Providers(providers), options: options)
    }
}
