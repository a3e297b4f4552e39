import Keyberth
import KeyberthSystem
import Synchronization

extension Command {
    static let migrate: Command = Command(
        name: "migrate", options: [.target, .includeDeviceOnly, .targetPassphraseFile, .pin, .noPIN],
        summary: "Move sessions and items to another backend or key, and sign nobody out.",
        details: "It copies, verifies, switches, and only then deletes. If it is interrupted, run it again. "
            + "Your configuration file is not changed: afterwards, put CONFIG in its place."
    ) { call in
        let source: StoreConfiguration = try call.configuration()
        let file: String = call.arguments.value(of: .target) ?? ""
        // The variables that override a backend describe the source.
        let target: StoreConfiguration = try StoreConfiguration.load(
            file: file, app: source.app,
            environment: call.environment.filter { !StoreConfiguration.overridesBackend($0.key) }
        ).printingWarnings()
        let (hadPassphrase, noun): (Bool, String) = try await call.keyInput(of: source)
        let isKeyChange: Bool = source.sessions.changesOnlyKey(to: target.sessions)
        // A store that only changes its key source needs its passphrase even while unlocked.
        let needsPassphrase: Bool = (hadPassphrase && isKeyChange) || call.arguments.has(.passphraseFile)
        let options: MigrationOptions = MigrationOptions(
            includesDeviceOnly: call.arguments.has(.includeDeviceOnly),
            sourcePassphrase: needsPassphrase ? try call.passphrase("Present \(noun)") : nil,
            targetPassphrase: try await call.passphrase(of: target, isNew: isKeyChange, hadOne: hadPassphrase))
        let bars: StageBars = StageBars()
        defer { bars.finish() }
        let report: MigrationReport = try await Stores.migrate(
            from: source, to: target, plugins: call.plugins, options: options, progress: bars.show)
        bars.finish()
        report.skipped.note("Did not move the")
        let steps: [String] = call.stepsAfterMigrating(to: target, in: file)
        let shared: String = report.sharedItems > 0 ? " Copied from shared groups: \(report.sharedItems)." : ""
        let browsers: String = report.browserSessions > 0 ? ", browser sessions: \(report.browserSessions)" : ""
        try call.confirm(
            JSON([
                "sessions": JSON(report.sessions), "items": JSON(report.items), "snapshots": JSON(report.snapshots),
                "browserSessions": JSON(report.browserSessions), "sharedItems": JSON(report.sharedItems),
                "skipped": report.skipped.json,
                "alreadyDone": .bool(report.wasAlreadyDone), "nextSteps": .array(steps.map(JSON.string)),
            ]),
            report.wasAlreadyDone
                ? "The data has moved to \(target.sessions) already."
                : "Moved to \(target.sessions). Sessions: \(report.sessions), items: \(report.items), "
                    + "snapshots: \(report.snapshots)\(browsers).\(shared)")
        for step in steps where !call.wantsJSON { Console.note("Next: \(step)") }
    }
}

extension Option {
    fileprivate static let target: Option = Option(
        name: "--to", value: "CONFIG", help: "The configuration file that names the new backend.", isRequired: true)
    fileprivate static let includeDeviceOnly: Option = Option(
        name: "--include-device-only", help: "Let what is kept to this device go to a shared database.")
    fileprivate static let targetPassphraseFile: Option = Option(
        name: "--target-passphrase-file", value: "FILE",
        help: "Read the target's passphrase or PIN from FILE, if it is not the one in --passphrase-file.")
}

extension Invocation {
    /// Whether the store has a passphrase or a PIN, and which of the two it would be.
    fileprivate func keyInput(of source: StoreConfiguration) async throws -> (isSet: Bool, noun: String) {
        let stores: Stores = try await Stores(unchecked: source, plugins: plugins)
        return (stores.usesPassphrase, stores.passphraseNoun)
    }

    /// Nil if the target needs none.
    fileprivate func passphrase(of target: StoreConfiguration, isNew: Bool, hadOne: Bool) async throws -> Secret? {
        let stores: Stores = try await Stores(unchecked: target, plugins: plugins)
        stores.opened.allowRelocation()
        let takesOne: Bool = stores.usesPassphrase || KeyAdministration(stores.opened).acceptsPIN
        if isNew || !takesOne { return try newPassphrase(for: stores, from: .targetPassphraseFile, hadOne: hadOne) }
        do {
            let state: LockState = try await stores.lockState()
            if !stores.usesPassphrase {
                let isUnmade: Bool = try await stores.keySlots().isEmpty
                return try newPassphrase(for: stores, from: .targetPassphraseFile, hadOne: hadOne && isUnmade)
            }
            var isOpen: Bool = state == .unlocked
            // A kill may have left a shared group unmade.
            for case let store as any PassphraseStore in stores.secretStores where store.usesPassphrase {
                if try await store.lockState() != .unlocked { isOpen = false }
            }
            if isOpen { return nil }
        } catch let error as StoreError where error.code == .notInitialized {
            return try newPassphrase(for: stores, from: .targetPassphraseFile, hadOne: hadOne)
        }
        let isShared: Bool = arguments.has(.passphraseFile) && !arguments.has(.targetPassphraseFile)
        return try passphrase(
            "The target's \(stores.passphraseNoun)", from: isShared ? .passphraseFile : .targetPassphraseFile)
    }

    fileprivate func stepsAfterMigrating(to target: StoreConfiguration, in file: String) -> [String] {
        var steps: [String] = []
        let named: String? = arguments.value(of: .config) ?? environment["KEYBERTH_CONFIG"]
        let standard: String? = (try? BaseFolders(environment).configuration()).map {
            "\($0)/\(target.app)/keyberth.json"
        }
        if let inUse = named?.isEmpty == false ? named : standard,
            (try? Folder.resolve(inUse)) != (try? Folder.resolve(file))
        {
            steps.append(
                "put the new configuration in place: install -D -m 600 \(Text.shellWord(file)) \(Text.shellWord(inUse))"
            )
            let moved: StoreConfiguration? = try? StoreConfiguration(
                parsing: try OpenFile.reading(file, followingLinks: true)?.read(upTo: Limits.configuration) ?? [],
                at: inUse, app: target.app)
            if let keyFile = target.sessions.keyFile, moved?.sessions.keyFile != keyFile {
                steps.append("in that copy, write keyFile as \(keyFile), because a relative path starts at the file.")
            }
        }
        steps += environment.filter { StoreConfiguration.overridesBackend($0.key) && !$0.value.isEmpty }.keys.sorted()
            .map { "unset \($0)." }
        return steps + ["restart the app and its widgets. The old configuration gets an error, which is no sign-out."]
    }
}

/// One progress bar for each stage.
private final class StageBars: Sendable {
    private let current: Mutex<(stage: MigrationStage, bar: ProgressBar)?> = Mutex(nil)

    @Sendable func show(_ stage: MigrationStage, _ progress: WorkProgress) {
        current.withLock { current in
            if current?.stage != stage {
                current?.bar.finish()
                current = (stage, ProgressBar(stage.description.prefix(1).uppercased() + stage.description.dropFirst()))
            }
            current?.bar.show(progress)
        }
    }

    func finish() { current.withLock { $0?.bar.finish() } }
}
