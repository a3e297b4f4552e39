import Keyberth

/// Text that comes from a user or a server.
public enum PlainText {
    /// The text with control characters written out, safe to show on a terminal.
    public static func printable(_ text: String) -> String { Text.printable(text) }

    /// A name for a message: printable, in quotes, and of bounded length.
    public static func quoted(_ text: String) -> String { Text.quoted(text) }

    /// The composed form of a name of 1 to 255 bytes. `subject` completes "The … is empty".
    public static func name(_ text: String, of subject: String) throws -> String {
        try Text.identifier(text, of: subject)
    }
}
