import Keyberth

extension Command {
    static let snapshotCommands: [Command] = [
        Command(
            name: "snapshot get", operands: ["WIDGET"], options: [format],
            summary: "Print a widget's snapshot as one line of JSON."
        ) { call in
            let style: SnapshotFormat = try SnapshotFormat(named: call.arguments.value(of: format))
            let widget: WidgetID = try WidgetID(call.operands[0])
            let snapshot: WidgetSnapshot = try await snapshots(call, showing: widget).read(widget)
                .required("snapshot of the widget \(Text.quoted(widget.description))")
            try Console.print(style.line(for: .value(snapshot)).text)
        },
        Command(
            name: "snapshot watch", operands: ["WIDGET"], options: [format],
            summary: "Print a line now, on each change, and when the snapshot expires.",
            details: "It goes on while the snapshot is missing, locked or damaged, and says so in the line's status."
        ) { call in
            let style: SnapshotFormat = try SnapshotFormat(named: call.arguments.value(of: format))
            let widget: WidgetID = try WidgetID(call.operands[0])
            BrokenPipe.endProcessWhenReaderGoes()
            for try await line in try await snapshots(call, showing: widget).timeline(of: widget, render: style.line) {
                try Console.print(line.text)
            }
        },
        Command(name: "snapshot delete", operands: ["WIDGET"], summary: "Remove a widget's snapshot, if there is one.")
        { call in
            let widget: WidgetID = try WidgetID(call.operands[0])
            try await snapshots(call).remove(widget)
            try call.report(JSON(["widget": .string(widget.description)]))
        },
        Command(
            name: "snapshot list", summary: "List the widgets that have a snapshot.",
            details: "Each line has a widget, a tab and its status, such as current or expired.", run: listSnapshots),
    ]

    private static let format: Option = Option(
        name: "--format", value: "FORMAT", help: "json (the default) or waybar.",
        choices: SnapshotFormat.allCases.map(\.rawValue))

    @Sendable private static func listSnapshots(_ call: Invocation) async throws {
        let store: any WidgetSnapshotStore = try await snapshots(call)
        var found: [JSON] = []
        var lines: [String] = []
        for widget in try await store.widgets() {
            let outcome: ReadOutcome<WidgetSnapshot> = try await toleratingDamage { try await store.read(widget) }
            if case .missing = outcome { continue }
            let members: [JSON.Member] = SnapshotFormat.json.line(for: outcome).members ?? []
            found.append(
                .object([JSON.Member("widget", .string(widget.description))] + members.filter { $0.key != "content" }))
            lines.append("\(Text.printable(widget.description))\t\(WidgetStatus(of: outcome))")
        }
        try call.report(.array(found), text: lines.isEmpty ? nil : lines.joined(separator: "\n"))
    }

    /// A widget may have no access to the session store, so that is opened only to unlock with a passphrase.
    static func snapshots(_ call: Invocation, showing widget: WidgetID? = nil) async throws
        -> any WidgetSnapshotStore
    {
        let configuration: StoreConfiguration = try call.configuration()
        let store: any WidgetSnapshotStore =
            call.arguments.has(.passphraseFile)
            ? try await call.openStores().snapshots
            : try await Stores.openSnapshots(configuration, plugins: call.plugins)
        if let widget { await RemoteSignOuts(of: widget, in: store, configuration, plugins: call.plugins)?.follow() }
        return store
    }
}
