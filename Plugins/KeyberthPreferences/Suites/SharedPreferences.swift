public import Keyberth
import KeyberthPluginKit

/// A named suite of plain settings that several processes share: the counterpart of `UserDefaults`.
///
/// Every read is fresh, and every write is durable when it returns. Nothing is encrypted, and a sign-out removes
/// nothing.
public struct SharedPreferences: Sendable {
    private let file: DocumentFile<JSONText>

    /// Opens a suite of the app's own, or of a shared access group that the configuration lists.
    ///
    /// `suite` has letters, digits, dots, hyphens and underscores. The file is made by the first write.
    public init(_ configuration: StoreConfiguration, suite: String = "standard", accessGroup: String? = nil) throws {
        let name: String = try PlainText.name(suite, of: "suite's name")
        guard name.utf8.count <= 200, !name.hasPrefix("."),
            name.allSatisfy({ $0.isLetter || $0.isNumber || ".-_".contains($0) })
        else {
            throw StoreError(
                .invalidInput,
                "The suite \(PlainText.quoted(name)) cannot name a file. "
                    + "Use up to 200 bytes of letters, digits, dots, hyphens and underscores.")
        }
        let context: BackendContext = try configuration.context(
            for: BackendSettings(backend: "preferences"), accessGroup: accessGroup)
        file = DocumentFile(
            named: "\(name).json", in: SharedFolder(private: "\(context.dataFolder)/preferences"),
            layout: Document.Layout(section: "values") { $0 }, timeout: context.timeout)
    }

    /// All the values, as of one moment.
    public func values() async throws -> PreferenceValues { PreferenceValues(try await file.read()) }

    /// The stored value, or else the key's default. A damaged file, or a stored value of another type, throws.
    public func value<Value>(for key: PreferenceKey<Value>) async throws -> Value { try await values().value(for: key) }

    /// Adds or replaces one value.
    public func set<Value>(_ value: Value, for key: PreferenceKey<Value>) async throws {
        try await update { try $0.set(value, for: key) }
    }

    /// Removes one value, so that its default applies again.
    public func remove<Value>(_ key: PreferenceKey<Value>) async throws { try await update { try $0.remove(key) } }

    /// Reads and changes any number of values in one step, while no other process writes. If `change` throws,
    /// nothing is stored. It runs once, under the lock, so keep it quick.
    @discardableResult
    public func update<Outcome>(_ change: (inout PreferenceValues) throws -> Outcome) async throws -> Outcome {
        let turn: DocumentFile<JSONText>.Turn = try await file.begin()
        defer { withExtendedLifetime(turn) {} }
        var values: PreferenceValues = PreferenceValues(turn.document)
        let outcome: Outcome = try change(&values)
        if values.hasChanged || turn.isDamaged {
            try await file.finish(turn) { [document = values.document] in try file.replace(with: document, in: turn) }
        }
        return outcome
    }

    /// The value now, and again after each change by any process. A slow listener skips to the latest.
    ///
    /// If the file becomes damaged, the stream waits for the write that mends it.
    public func changes<Value>(of key: PreferenceKey<Value>) -> AsyncThrowingStream<Value, any Error> {
        AsyncThrowingStream(bufferingPolicy: .bufferingNewest(1)) { continuation in
            let task: Task<Void, Never> = Task {
                do {
                    let signals: ChangeSignals = try StoreError.translating(file.signals)
                    var last: JSONText? = try await values().stored(key.name)
                    continuation.yield(try key.decode(last))
                    try await StoreError.translatingAsync {
                        for try await _ in signals {
                            do {
                                let json: JSONText? = try await values().stored(key.name)
                                if json != last { continuation.yield(try key.decode(json)) }
                                last = json
                            } catch let error as StoreError where error.code == .damaged {
                                continue
                            }
                        }
                    }
                    continuation.finish()
                } catch {
                    continuation.finish(throwing: error)
                }
            }
            continuation.onTermination = { _ in task.cancel() }
        }
    }
}
