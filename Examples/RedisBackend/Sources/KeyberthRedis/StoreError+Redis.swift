import Keyberth
import KeyberthPluginKit

extension StoreError {
    static let broken: Self = Self(.unreachable, "Redis hung up. A change under way may or may not have been applied.")
    static let rekeying: Self = Self(.timedOut, "Timed out waiting for a rekey in Redis. Try again when it is done.")
    static let mangled: Self = Self(.damaged, "The store in Redis is damaged. Restore it, or run `keyberth erase`.")

    init(reply: String, to command: String) {
        // Redis can quote a command's arguments, and that of AUTH is the password.
        let cause: String = command == "AUTH" ? "Check the option password." : PlainText.printable(reply)
        var code: Code = reply.starts(with: #/OOM|MISCONF/#) ? .system : .configuration
        if reply.starts(with: #/LOADING|BUSY|ERR max number/#) { code = .unreachable }
        self = reply.starts(with: #/DAMAGED|WRONGTYPE/#) ? .mangled : Self(code, "Redis refused \(command). \(cause)")
    }
}
