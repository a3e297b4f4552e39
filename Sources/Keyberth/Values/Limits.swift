import KeyberthSystem

/// The size limits, in bytes unless named otherwise.
package enum Limits {
    package static let identifier: Int = 255
    package static let secret: Int = 1 << 20
    package static let snapshot: Int = 1 << 20
    package static let preferencesFile: Int = 16 << 20
    package static let configuration: Int = 1 << 20
    package static let attributes: Int = 64 << 10
    package static let jsonDepth: Int = 64
    /// What a backend must hold: the largest secret or snapshot, and the envelope around it.
    package static let record: Int = (1 << 20) + (64 << 10)

    package static func check(_ size: Int, of subject: String, against limit: Int) throws {
        guard size > limit else { return }
        throw StoreError(.tooLarge, "The \(subject) has \(size) bytes, over the limit of \(describeSize(limit)).")
    }
}
