import Keyberth

extension StoreConfiguration {
    /// The same, with the library's warnings going to standard error.
    func printingWarnings() -> StoreConfiguration {
        var configuration: StoreConfiguration = self
        configuration.onWarning = {
            Console.note("keyberth: warning: \($0.message)\($0.remedy.map { " \($0)" } ?? "")")
        }
        return configuration
    }
}
