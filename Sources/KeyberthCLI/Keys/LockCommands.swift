import Keyberth

extension Command {
    static let lockCommands: [Command] = [
        Command(
            name: "init", options: [.pin], summary: "Make the store.",
            details:
                "Only a store with a passphrase or a PIN needs this, and it is left unlocked. The others are made on first use. "
                + "With the key tpm, what is in --passphrase-file is the PIN.",
            run: initialize),
        Command(
            name: "unlock", options: [keyringPrompt], summary: "Unlock the store for all of this user's processes.",
            details: "The passphrase or PIN, if there is one, comes from the terminal or --passphrase-file.",
            run: unlock),
        Command(
            name: "lock", options: [everything], summary: "Lock the store.",
            details: "Only secrets saved with --protection whenUnlocked or writableWhenLocked can no longer be read. "
                + "Sessions and secrets of the default class, afterFirstUnlock, stay readable unless you give --all."
        ) { call in
            let isFull: Bool = call.arguments.has(everything)
            let (stores, _): (Stores, Void) = try await changingLock(for: call, to: "locked") {
                if isFull { try await $0.lockAll() } else { try await $0.lock() }
            }
            if call.wantsJSON {
                try call.report(JSON(["lockState": .string(try await stores.lockState().description)]))
            } else if !isFull, (try? await stores.lockState()) == .locked {
                Console.note(
                    "Locked. Secrets and sessions of the default class, afterFirstUnlock, stay readable: "
                        + "`keyberth lock --all` takes those too. The class always is never locked.")
            }
        },
    ]

    private static let keyringPrompt: Option = Option(
        name: "--prompt", help: "Let a locked keyring show its own dialog.")
    private static let everything: Option = Option(
        name: "--all",
        help: "Take the default class too, as a reboot would. On the keyring, this locks it for every app.")

    private static let aloneNote: String =
        "The kernel keyring is denied or full here, so each process must unlock for itself. Give --passphrase-file to each command."

    @Sendable private static func initialize(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStoresAsTheyAre()
        let passphrase: Secret? = try call.newPassphrase(for: stores, hadOne: stores.usesPassphrase)
        if passphrase == nil, call.arguments.has(.passphraseFile) {
            Console.note("The passphrase is not used. That takes \"key\": \"passphrase\" in the configuration.")
        }
        let isNew: Bool = try await stores.initialize(passphrase: passphrase)
        // This also keeps a second `init` from seeming to have set another passphrase.
        if let passphrase,
            try await stores.unlock(
                UnlockRequest(passphrase: isNew && stores.secretStores.count == 1 ? nil : passphrase)) == .thisProcess
        {
            Console.note(aloneNote)
        }
        try call.confirm(JSON(["created": .bool(isNew)]), isNew ? "The store is ready." : "There was nothing to make.")
    }

    /// A migration that is to finish, or to come back, needs its source unlocked. So its lock changes too.
    private static func changingLock<Value>(
        for call: Invocation, to state: String, _ change: (Stores) async throws -> Value
    ) async throws -> (Stores, Value) {
        let configuration: StoreConfiguration = try call.configuration()
        let stores: Stores
        do { stores = try await Stores.open(configuration, plugins: call.plugins) } catch let error as StoreError
            where error.code == .migrated
        {
            _ = try await change(Stores(unchecked: configuration, plugins: call.plugins))
            throw StoreError(.migrated, "It is \(state). \(error.message)")
        }
        return (stores, try await change(stores))
    }

    @Sendable private static func unlock(_ call: Invocation) async throws {
        let state: String = "unlocked, for a migration"
        let reach: UnlockReach
        do {
            (_, reach) = try await changingLock(for: call, to: state) { try await unlock($0, for: call) }
        } catch let error as StoreError where error.code == .configuration {
            // The target of a migration is refused while the source holds the data, and must be unlocked all the same.
            let target: Stores = try await Stores(unchecked: call.configuration(), plugins: call.plugins)
            let allowsPrompt: Bool = call.arguments.has(keyringPrompt)
            guard (try? await Locking(target.opened).liftAdvisoryLocks(allowsPrompt: allowsPrompt)) == true else {
                throw error
            }
            throw StoreError(.configuration, "It is \(state). \(error.message)")
        }
        try call.report(
            JSON(["lockState": .string(LockState.unlocked.description), "reach": .string(reach.description)]))
    }

    private static func unlock(_ stores: Stores, for call: Invocation) async throws -> UnlockReach {
        if stores.usesPassphrase { _ = try await stores.lockState() }
        let passphrase: Secret? = try call.presentPassphrase(of: stores)
        let reach: UnlockReach = try await stores.unlock(
            UnlockRequest(passphrase: passphrase, allowsPrompt: call.arguments.has(keyringPrompt)))
        if reach == .thisProcess { Console.note("The passphrase is right. \(aloneNote)") }
        return reach
    }
}
