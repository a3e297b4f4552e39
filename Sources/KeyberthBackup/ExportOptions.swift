#if Sodium
/// What an export may do beyond the default.
public struct ExportOptions: Hashable, Sendable {
    /// Whether what is kept to this device goes into the file too, so that an import restores everything.
    public var includesDeviceOnly: Bool
    /// Whether the user may be asked, once, to authenticate. An export of an item that requires presence throws without.
    public var allowsPrompt: Bool

    /// Makes options.
    public init(includesDeviceOnly: Bool = false, allowsPrompt: Bool = false) {
        self.includesDeviceOnly = includesDeviceOnly
        self.allowsPrompt = allowsPrompt
    }
}
#endif
