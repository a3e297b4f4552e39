#if SecretService
import Keyberth
import KeyberthPluginKit
import KeyberthBus

/// Each change is as safe as the provider can be asked to make it before it returns.
extension Keyring {
    func setText(_ text: Secret, of item: KeyringItem) async throws {
        let call: BusCall = BusCall(item.path, Service.item, "SetSecret", try link.session.wrap(text))
        try await changing {
            _ = try await self.call(call)
            try await check(text, isAt: item.path)
        }
    }

    /// Adds an item, with its value and attributes in one step. It replaces none.
    func add(_ text: Secret, label: String, attributes: [String: String]) async throws {
        // KeePassXC takes a label with slashes for a path, and makes groups of it.
        var shown: String = String(PlainText.printable(label).map { $0 == "/" ? " " : $0 })
        // KWallet files a value under its label. After a crash, an item could get the value of another with that label.
        if link.wallet != nil { shown += " #\(Sodium.hex(Sodium.randomBytes(4)))" }
        let properties: [String: BusValue] = [
            "\(Service.item).Label": .variant(.string(shown)),
            "\(Service.item).Attributes": .variant(BusValue(strings: attributes)),
        ]
        let create: BusCall = BusCall(
            collection.path, Service.collection, "CreateItem", .dictionary(properties, of: "v"),
            try link.session.wrap(text), .bool(false))
        try await changing {
            let created: BusValue = try await call(create)
            try await confirm(created[1].objectPath())
            try await check(text, isAt: created[0].objectPath())
        }
    }

    func delete(_ item: KeyringItem) async throws {
        do {
            try await changing { try await confirm(call(BusCall(item.path, Service.item, "Delete"))[0].objectPath()) }
        } catch let error as BusError where error.isObjectGone {
            try await requireUnlocked()
        }
    }

    /// KWallet reports success for a value that it has dropped, as it does when it was locked a moment before.
    private func check(_ text: Secret, isAt path: String) async throws {
        guard link.wallet != nil, try await self.text(at: path) != text else { return }
        try await requireUnlocked()
        throw StoreError(.system, "KWallet did not keep the value, or another program changed it at once. Try again.")
    }

    /// Keeps a change whose fate is unknown from being tried again, which would make it conflict with itself.
    private func changing(_ change: () async throws -> Void) async throws {
        do {
            try await change()
            try await link.wallet?.save(self)
        } catch let error as BusError where error.isPeerGone && (link.wallet != nil || error.mayHaveArrived) {
            throw StoreError(
                .unreachable, "The Secret Service went away. The change may or may not have been applied: try again.")
        }
    }
}

extension BusError {
    fileprivate var mayHaveArrived: Bool { name == "NoReply" || name == "Disconnected" }
}
#endif
