/// The name of a widget.
public struct WidgetID: Hashable, Comparable, Sendable, CustomStringConvertible {
    /// The name, in its composed form.
    public let description: String

    /// The name has 1 to 255 bytes. Composed and decomposed spellings name the same widget.
    public init(_ name: String) throws { description = try Text.identifier(name, of: "widget name") }

    /// Orders by name.
    public static func < (left: WidgetID, right: WidgetID) -> Bool { left.description < right.description }
}
