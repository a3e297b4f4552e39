import Keyberth

extension Command {
    static let keySlotCommands: [Command] = [
        Command(
            name: "key list", summary: "List the ways to open the store.",
            details:
                "Each line has a slot's id, its source and, for a recovery code, when it was added. It needs no key."
        ) { call in
            let stores: Stores = try await call.openStoresAsTheyAre()
            let slots: [KeySlot] = try await stores.keySlots()
            for slot in try await KeySlots(stores.opened).codesOfGroupsOnly() {
                stores.context.warn(
                    Finding(
                        .warning, "recovery code",
                        "The code \(Text.printable(slot.id)) opens only shared access groups."))
            }
            let lines: [String] = slots.map { slot in
                ([slot.id, slot.source] + [slot.addedAt.flatMap { JSON($0).string }].compactMap { $0 })
                    .map(Text.printable).joined(separator: "\t")
            }
            try call.report(.array(slots.map(\.json)), text: lines.isEmpty ? nil : lines.joined(separator: "\n"))
        },
        Command(
            name: "key add", operands: ["recovery"], choices: ["recovery"],
            summary: "Make a recovery code, and print it once.",
            details: "With a copy of the data, the code opens everything on any machine, device-only secrets too. "
                + "Write it down, and keep it away from this one.", run: addRecoveryCode),
        Command(
            name: "key remove", operands: ["ID"], summary: "Remove a recovery code.",
            details:
                "If the code has leaked, run rekey --file-keys afterwards. The key source's own slot cannot be removed."
        ) { call in
            let stores: Stores = try await call.openStoresAsTheyAre()
            let slot: KeySlot = try await KeySlots(stores.opened).removable(call.operands[0])
            try await stores.removeKeySlot(slot.id, passphrase: try call.presentPassphrase(of: stores))
            try call.confirm(
                JSON(["removed": .string(slot.id)]),
                "The slot \(slot.id) is removed. Until `keyberth rekey --file-keys`, its code and an older copy still give the keys."
            )
        },
        Command(
            name: "recover", options: [.newPassphraseFile, .pin, .noPIN],
            summary: "Put the store under the configured key, with a recovery code.",
            details:
                "The code comes on standard input, in any letter case and spacing. The store gets new keys and, if "
                + "its source takes one, a new passphrase or PIN. The code stays valid. If it is interrupted, run it again.",
            run: recover),
    ]

    @Sendable private static func addRecoveryCode(_ call: Invocation) async throws {
        guard call.operands[0].lowercased() == "recovery" else {
            throw usageError(
                "Only a recovery code can be added: `keyberth key add recovery`. `migrate` changes the key source.")
        }
        let stores: Stores = try await call.openStoresAsTheyAre()
        _ = try KeySlots(stores.opened)
        if stores.usesPassphrase { _ = try await stores.lockState() }
        let passphrase: Secret? = try call.presentPassphrase(of: stores)
        let (code, slot): (Secret, KeySlot) = try await stores.addRecoveryCode(passphrase: passphrase)
        do {
            let member: JSON.Member = JSON.Member("code", .string(code.revealText() ?? ""))
            try call.report(.object((slot.json.members ?? []) + [member]), text: code.revealText())
        } catch {
            // A code that nobody has seen must not pass for a way in.
            try await stores.removeKeySlot(slot.id, passphrase: passphrase)
            throw error
        }
        guard !call.wantsJSON else { return }
        Console.note(
            "That is the code of the slot \(slot.id), and it is not shown again. Keep it away from this machine: "
                + "with a copy of the data, it opens everything.")
    }

    @Sendable private static func recover(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStoresAsTheyAre()
        let slots: KeySlots = try KeySlots(stores.opened)
        let code: Secret = try Console.readSecret(of: "recovery code")
        try await slots.opened(by: code)
        let passphrase: Secret? = try call.newPassphrase(
            for: stores, from: .newPassphraseFile, hadOne: stores.usesPassphrase)
        guard passphrase != nil || !call.arguments.has(.newPassphraseFile) else {
            throw usageError(
                "The new passphrase would not be used. That takes \"key\": \"passphrase\" in the configuration.")
        }
        let bar: ProgressBar = ProgressBar("Re-encrypting")
        defer { bar.finish() }
        let report: RekeyReport = try await stores.recover(with: code, passphrase: passphrase, progress: bar.show)
        bar.finish()
        let source: String = stores.configuration.sessions.key?.lowercased() ?? "file"
        try call.confirm(
            JSON(["key": .string(source), "rekeyed": JSON(report.rekeyed), "damaged": JSON(report.damaged)]),
            "The store is under the key \(Text.quoted(source)), and the code stays valid. \(report.summary)")
    }
}

extension KeySlot {
    fileprivate var json: JSON {
        JSON(["id": .string(id), "source": .string(source), "addedAt": addedAt.map { JSON($0) }])
    }
}
