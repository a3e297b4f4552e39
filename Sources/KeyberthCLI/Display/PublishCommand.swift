import FoundationEssentials
import Keyberth
import KeyberthSystem

extension Command {
    static let publishSnapshot: Command = Command(
        name: "snapshot publish", operands: ["WIDGET"],
        options: [account, schemaVersion, expiresIn, loading, keepContent, attach],
        summary: "Publish the JSON on standard input as a widget's content.",
        details: "For --format waybar, give it title or text, and any of tooltip, class, alt and percentage.",
        run: publish)

    private static let account: Option = Option(
        name: "--account", value: "ACCOUNT", help: "The account whose sign-out blanks the snapshot.")
    private static let schemaVersion: Option = Option(
        name: "--schema-version", value: "NUMBER", help: "The version of the content's form. The default is 1.")
    private static let expiresIn: Option = Option(
        name: "--expires-in", value: "SECONDS", help: "How long the content is worth showing.")
    private static let loading: Option = Option(
        name: "--loading", help: "Say that content is on its way. Standard input is not read.")
    private static let keepContent: Option = Option(
        name: "--keep-content", help: "With --loading, go on showing the present content until the new one comes.")
    private static let attach: Option = Option(
        name: "--attach", value: "FILE", help: "Attach a copy of FILE under its own name. It may be repeated.",
        repeats: true)

    @Sendable private static func publish(_ call: Invocation) async throws {
        let widget: WidgetID = try WidgetID(call.operands[0])
        guard let version = Int(call.arguments.value(of: schemaVersion) ?? "1") else {
            throw usageError("--schema-version takes a whole number.")
        }
        guard call.arguments.has(loading) || !call.arguments.has(keepContent) else {
            throw usageError("--keep-content goes with --loading.")
        }
        let lifetime: Double? = try call.arguments.seconds(of: expiresIn)
        var snapshot: WidgetSnapshot = WidgetSnapshot(
            state: call.arguments.has(loading) ? .loading : .signedIn, schemaVersion: version)
        let store: any WidgetSnapshotStore
        if let name = call.arguments.value(of: account) {
            // The owner is taken before the content arrives, so that slow input cannot outlive its session.
            let stores: Stores = try await call.openStores()
            snapshot.owner = try await stores.sessions.owner(for: AccountID(name))
            store = stores.snapshots
        } else {
            store = try await snapshots(call)
        }
        if !call.arguments.has(loading) {
            try snapshot.setContent(
                JSON(parsing: try Console.read(limit: Limits.snapshot, of: "snapshot"), of: "snapshot"))
        }
        for path in call.arguments.values(of: attach) { try add(path, to: &snapshot) }
        snapshot.generatedAt = Date()
        snapshot.expiresAt = lifetime.map { snapshot.generatedAt + $0 }
        if call.arguments.has(keepContent) {
            let present: ReadOutcome<WidgetSnapshot> = try await toleratingDamage { try await store.read(widget) }
            try keep(present, in: &snapshot, ofAnyVersion: !call.arguments.has(schemaVersion))
        }
        let revision: Int64 = try await store.publish(snapshot, to: widget).revision
        try call.report(JSON(["widget": .string(widget.description), "revision": JSON(revision)]))
    }

    /// The content comes with its owner and its expiry, so that neither a sign-out nor its age is got around.
    private static func keep(
        _ present: ReadOutcome<WidgetSnapshot>, in snapshot: inout WidgetSnapshot, ofAnyVersion: Bool
    )
        throws
    {
        let status: WidgetStatus = WidgetStatus(of: present)
        guard status != .damaged, var kept = try present.get(), status == .current || status == .loading,
            ofAnyVersion || kept.schemaVersion == snapshot.schemaVersion,
            snapshot.owner == nil || kept.owner == nil || kept.owner == snapshot.owner
        else { return }
        kept.state = .loading
        kept.owner = snapshot.owner ?? kept.owner
        kept.expiresAt = snapshot.expiresAt ?? kept.expiresAt
        kept.attachments.merge(snapshot.attachments) { $1 }
        snapshot = kept
    }

    private static func add(_ path: String, to snapshot: inout WidgetSnapshot) throws {
        let name: String = Folder.lastComponent(of: path)
        guard try FileStatus.of(path, followingLinks: true)?.isFolder == false else {
            throw usageError("There is no file \(Text.quoted(path)) to attach. Check the path.")
        }
        guard snapshot.attachments[name] == nil else {
            throw usageError("Two attachments are named \(Text.quoted(name)). Rename one.")
        }
        let content: [UInt8] = try OpenFile.stream(path).readAll(limit: SnapshotAttachment.limit, of: "attachment")
        try snapshot.attach(Data(content), as: name)
    }
}
