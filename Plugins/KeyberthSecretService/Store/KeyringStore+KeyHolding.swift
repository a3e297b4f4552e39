#if SecretService
import Keyberth
import KeyberthBus
import KeyberthPluginKit

extension KeyringStore: KeyHoldingStore {
    func unsavedRun() async throws -> UInt64? {
        let deadline: Deadline = Deadline(after: context.timeout)
        return try await provider.use(until: deadline) { link in
            if link.kind.savesAtOnce { return nil }
            // A unique name is never given out twice, but only by one run of the bus.
            let question: BusCall = BusCall("/org/freedesktop/DBus", BusConnection.daemon, "GetId")
            let bus: BusValue = try await link.connection.call(question, to: BusConnection.daemon, until: deadline)
            return stableHash("\(try bus[0].text()) \(link.owner)")
        }
    }

    func isLostForGood() async throws -> Bool { try await loss()?.isForGood == true }

    func reclaim() async throws -> Bool {
        guard let path = try await loss()?.successor else { return false }
        let deadline: Deadline = Deadline(after: context.timeout)
        try await provider.use(until: deadline) { link in
            let collection: ItemCollection = ItemCollection(
                path, .unused, under: try finder(on: link, until: deadline).circumstances)
            // Its private half is lost, and the collection may have a key of its own.
            try Folder.remove(pendingKey.path)
            try await claim(Keyring(link: link, collection: collection, deadline: deadline))
        }
        return true
    }
}
#endif
