/// When an item can be read and written, after Apple's Data Protection classes. Later releases may add classes.
public struct Protection: Hashable, Sendable, CustomStringConvertible {
    /// The class's name, as in configuration.
    public let description: String
    /// The letter that stands for the class in stored formats.
    package let letter: UInt8

    /// Class A: read and written only while unlocked.
    public static let whenUnlocked: Protection = Protection("whenUnlocked", "A")
    /// Class B: written at any time, and read only while unlocked.
    public static let writableWhenLocked: Protection = Protection("writableWhenLocked", "B")
    /// Class C, the default: read and written from the first unlock until a reboot.
    public static let afterFirstUnlock: Protection = Protection("afterFirstUnlock", "C")
    /// Class D: read and written at any time.
    public static let always: Protection = Protection("always", "D")

    /// Every class, from A to D.
    public static let all: [Protection] = [.whenUnlocked, .writableWhenLocked, .afterFirstUnlock, .always]

    /// Finds a class by its name or letter, in any letter case.
    public init(named name: String) throws {
        let wanted: String = name.lowercased()
        let match: Protection? = Self.all.first {
            $0.description.lowercased() == wanted || wanted.utf8.elementsEqual([$0.letter | 0x20])
        }
        guard let match else {
            let hint: String = Text.suggestion(for: name, among: Self.all.map(\.description))
            throw StoreError(.invalidInput, "There is no protection class \(Text.quoted(name)). \(hint)")
        }
        self = match
    }

    package init?(letter: UInt8) {
        guard let match = Self.all.first(where: { $0.letter == letter }) else { return nil }
        self = match
    }

    private init(_ name: String, _ letter: Unicode.Scalar) {
        description = name
        self.letter = UInt8(ascii: letter)
    }

    /// Whether an item of this class can be read in `state`.
    public func allowsReading(in state: LockState) -> Bool {
        self == .always || state == .unlocked || (self == .afterFirstUnlock && state == .locked)
    }

    /// Whether an item of this class can be written in `state`.
    public func allowsWriting(in state: LockState) -> Bool { self == .writableWhenLocked || allowsReading(in: state) }

    /// Compares classes.
    public static func == (left: Protection, right: Protection) -> Bool { left.letter == right.letter }

    /// Hashes the class.
    public func hash(into hasher: inout Hasher) { hasher.combine(letter) }
}
