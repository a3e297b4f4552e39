#if SecretService
import KeyberthBus
import KeyberthSystem
import Synchronization

/// A KeePassXC of one's own, with no display, as the Secret Service on a bus of its own.
package final class PrivateKeePassXC: Sendable {
    private static let password: String = "database password"

    // The key derivation is as weak as it can be, because KeePassXC runs it at every save.
    private static let makeDatabase: String = """
        import sys, pykeepass
        from lxml import etree
        database = pykeepass.create_database(sys.argv[1], password=sys.stdin.read())
        kdf = database.kdbx.header.value.dynamic_header.kdf_parameters.data.dict
        kdf["I"].value, kdf["M"].value, kdf["P"].value = 1, 8192, 1
        database.kdbx.header.pop("data", None)
        meta = database.tree.find("Meta")
        meta.find("HistoryMaxItems").text = "0"
        data = meta.find("CustomData")
        item = etree.SubElement(etree.SubElement(meta, "CustomData") if data is None else data, "Item")
        etree.SubElement(item, "Key").text = "FDO_SECRETS_EXPOSED_GROUP"
        etree.SubElement(item, "Value").text = "{%s}" % database.root_group.uuid
        database.save()
        """

    package let bus: PrivateBus
    private let database: String
    private let home: TemporaryHome
    private let daemon: Mutex<ChildProcess?> = Mutex(nil)

    /// Starts it unlocked. With `confirmsAccess`, it withholds each item from all but the client that made it.
    package init(home: TemporaryHome, confirmsAccess: Bool = false) async throws {
        bus = try await PrivateBus(home: home)
        database = "\(home.path)/keepassxc.kdbx"
        self.home = home
        try await make(database)
        // UnlockBeforeSearch keeps its default, under which a careless search would wait for a dialog.
        // It saves only when it locks: version 2.7.4 can crash if an item changes while it saves in the background.
        let settings: String = """
            [General]
            SingleInstance=false
            AutoSaveAfterEveryChange=false
            AutoSaveOnExit=true
            [FdoSecrets]
            Enabled=true
            ConfirmAccessItem=\(confirmsAccess)
            ConfirmDeleteItem=false
            ShowNotification=false
            """
        try AtomicFile.write(Array(settings.utf8), to: "\(home.path)/keepassxc.ini", underLock: false)
        try await restart()
    }

    /// Kills KeePassXC, if it runs, and starts another on what it had saved.
    package func restart() async throws {
        daemon.withLock { $0.take() }?.kill()
        let variables: [String: String] = [
            "DBUS_SESSION_BUS_ADDRESS": bus.address.text, "QT_QPA_PLATFORM": "offscreen", "TMPDIR": home.path,
        ]
        let process: ChildProcess = try await bus.start(
            ["keepassxc", "--config", "\(home.path)/keepassxc.ini"],
            owning: "org.freedesktop.secrets", environment: home.environment.merging(variables) { $1 })
        daemon.withLock { $0 = process }
        // Version 2.7.10 crashes if it opens a database before it has shown its window, as --pw-stdin makes it.
        try await process.waitUntilReady("KeePassXC's own interface") {
            (try? await tell(BusCall("/keepassxc", "org.keepassxc.KeePassXC.MainWindow", "lockAllDatabases"))) != nil
        }
        try await unlock()
    }

    /// The variables to add to the home's, to reach this provider.
    package var environment: [String: String] { ["DBUS_SESSION_BUS_ADDRESS": bus.address.text] }

    package func lock() async throws {
        try await tell(BusCall("/keepassxc", "org.keepassxc.KeePassXC.MainWindow", "lockAllDatabases"))
        try await wait(untilLocked: true)
    }

    package func unlock() async throws { try await open(database) }

    private func open(_ database: String) async throws {
        try await tell(
            BusCall(
                "/keepassxc", "org.keepassxc.KeePassXC.MainWindow", "openDatabase", .string(database),
                .string(Self.password)))
        try await wait(untilLocked: false)
    }

    /// Opens an empty database in a new tab, which becomes the active one.
    package func openAnotherDatabase() async throws {
        let other: String = "\(home.path)/other.kdbx"
        try await make(other)
        try await open(other)
    }

    private func make(_ database: String) async throws {
        let made: ChildProcess.Outcome = try await ChildProcess.run(
            ["/usr/bin/python3", "-c", Self.makeDatabase, database], environment: home.environment,
            input: Array(Self.password.utf8))
        guard made.status == 0 else { throw SystemError(.misconfigured, "Cannot make a database. \(made.errors)") }
    }

    private func tell(_ call: BusCall) async throws {
        try await bus.connect().call(
            call, to: "org.keepassxc.KeePassXC.MainWindow", until: Deadline(after: .seconds(60)))
    }

    private func wait(untilLocked isLocked: Bool) async throws {
        let connection: BusConnection = try await bus.connect()
        let question: BusCall = .property(
            "Locked", of: "/org/freedesktop/secrets/aliases/default", "org.freedesktop.Secret.Collection")
        try await daemon.withLock({ $0 })?.waitUntilReady("KeePassXC's database") {
            let deadline: Deadline = Deadline(after: .seconds(60))
            return (try? await connection.call(question, to: "org.freedesktop.secrets", until: deadline)[0].flag())
                == isLocked
        }
    }
}
#endif
