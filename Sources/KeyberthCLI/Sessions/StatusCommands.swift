import Keyberth

extension Command {
    static let statusCommands: [Command] = [
        Command(
            name: "status", summary: "Show the lock state, the accounts and pending work.",
            details: "It first tries to finish that work, revocation included.", run: status),
        Command(
            name: "doctor", summary: "Show what is wrong and how to mend it.",
            details: "It also says what the configuration protects against. It exits with 1 if it finds a problem.",
            run: doctor),
    ]

    @Sendable private static func status(_ call: Invocation) async throws {
        let stores: Stores = try await call.openStoresWithAnyOAuth()
        let state: LockState = try await stores.lockState()
        let pending: [PendingWork] = try await SessionManager(for: stores).finishPendingWork()
        let accounts: [AccountID] = try await stores.sessions.accounts()
        let (sessions, snapshots): (String, String) = (
            stores.configuration.sessions.backend.lowercased(), stores.configuration.snapshots.backend.lowercased()
        )
        if call.wantsJSON {
            return try call.report(
                JSON([
                    "app": .string(stores.configuration.app), "sessionsBackend": .string(sessions),
                    "snapshotsBackend": .string(snapshots), "lockState": .string(state.description),
                    "accounts": .array(accounts.map { .string($0.description) }),
                    "pending": .array(pending.map(\.json)),
                ]))
        }
        try print("App", [stores.configuration.app])
        try print("Sessions", [sessions])
        try print("Snapshots", [snapshots])
        try print("Lock state", [state.description])
        try print("Signed in", accounts.lazy.map { Text.printable($0.description) })
        try print("Pending", pending.map(\.line))
    }

    /// Prints the values in a column beside their title, a few at a time.
    private static func print(_ title: String, _ values: some Collection<String>) throws {
        var text: [UInt8] = Array("\(title):\(String(repeating: " ", count: 11 - title.count))".utf8)
        if values.isEmpty { text += "none\n".utf8 }
        for (index, value) in values.enumerated() {
            text += "\(String(repeating: " ", count: index == 0 ? 0 : 12))\(value)\n".utf8
            if text.count >= 1 << 16 { try Console.write(exchange(&text, with: [])) }
        }
        try Console.write(text)
    }

    @Sendable private static func doctor(_ call: Invocation) async throws {
        var findings: [Finding] = []
        let configuration: StoreConfiguration = try call.configurationWithAnyOAuth()
        do {
            let stores: Stores = try await Stores(unchecked: configuration, plugins: call.plugins)
            try await call.unlockIfAsked(stores)
            findings = await stores.examine()
            _ = try configuration.authority()
        } catch {
            findings.append(Finding("configuration", error))
        }
        let json: [JSON] = findings.map {
            JSON([
                "severity": .string($0.severity.description), "subject": .string($0.subject),
                "message": .string($0.message),
                "remedy": $0.remedy.map(JSON.string),
            ])
        }
        let lines: [String] = findings.flatMap { finding in
            let label: String = finding.severity.description
            return [
                "\(label)\(String(repeating: " ", count: max(1, 9 - label.count)))\(finding.subject): \(finding.message)"
            ]
                + (finding.remedy.map { ["         Remedy: \($0)"] } ?? [])
        }
        try call.report(JSON(["findings": .array(json)]), text: lines.map(Text.printable).joined(separator: "\n"))
        if findings.contains(where: { $0.severity == .problem }) { throw Exit(code: .failure) }
    }
}
