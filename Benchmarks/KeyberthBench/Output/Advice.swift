#if Vault && SecretService && Postgres
import Keyberth

extension Report {
    /// Which backend to choose, from what each was measured to do and says it enforces.
    /// There is none after a run of only some rows.
    var advice: [(situation: String, text: String)] {
        guard plan.prefixes.isEmpty else { return [] }
        return [("A desktop app", desktopAdvice), ("A headless service", serviceAdvice), ("A fleet", fleetAdvice)]
            + (widgetAdvice.map { [("Widgets", $0)] } ?? [])
    }

    private var fastestFirst: [Subject] {
        subjects.filter(\.holdsSecrets).sorted {
            usual(.read, of: $0)?.latencies.median ?? .max < usual(.read, of: $1)?.latencies.median ?? .max
        }
    }

    /// A store that cannot keep an item to one device is one that many share.
    private func isLocal(_ subject: Subject) -> Bool { capabilities[subject]?.thisDeviceOnly != .unsupported }

    private func speed(of subject: Subject) -> String {
        let times: [String] = [Measurement.Operation.read, .write].map {
            usual($0, of: subject).map { duration($0.latencies.median) } ?? "-"
        }
        return "reads take \(times[0]) and writes \(times[1])"
    }

    private func readsWhileLocked(_ subject: Subject, in store: String) -> Bool {
        rows(.lockStates, of: subject).contains {
            $0.store == store && $0.phase == .locked && $0.operation == .read && !$0.isRefusal
                && ($0.protection == .afterFirstUnlock || !subject.holdsSecrets)
        }
    }

    private var desktopAdvice: String {
        let guarded: [Subject] = fastestFirst.filter {
            isLocal($0) && [.cryptographic, .provider].contains(capabilities[$0]?[.afterFirstUnlock])
        }
        let options: [String] = guarded.prefix(2).map { subject in
            let price: String =
                subject.key == "passphrase"
                ? "It asks for a passphrase after each boot." : "It needs no passphrase of its own."
            let locked: String =
                readsWhileLocked(subject, in: "sessions")
                ? "sessions stay readable when it locks again" : "nothing is readable while the keyring is locked"
            return
                "\(subject): locking is \(capabilities[subject]?[.afterFirstUnlock] ?? .unsupported), \(speed(of: subject)), and \(locked). \(price)"
        }
        return options.isEmpty
            ? "No backend whose lock is more than advisory was measured."
            : "Use " + options.joined(separator: " Or use ")
    }

    private var serviceAdvice: String {
        guard
            let subject = fastestFirst.first(where: { isLocal($0) && capabilities[$0]?[.afterFirstUnlock] == .advisory }
            )
        else {
            return "No local backend that starts without a person was measured."
        }
        return
            "Use \(subject): it starts with nobody there to unlock it, and \(speed(of: subject)). Locking is only advisory, so keep the key out of backups, or in a systemd credential."
    }

    private var fleetAdvice: String {
        guard let subject = fastestFirst.first(where: { !isLocal($0) }) else {
            return "No backend that machines can share was measured."
        }
        return "Use \(subject), the only one that machines can share: \(speed(of: subject))"
            + (plan.databaseURL == nil ? ", plus your network's round trips." : ".")
    }

    private var widgetAdvice: String? {
        guard subjects.contains(.preferences) else { return nil }
        let blank: [String] = subjects.filter { !readsWhileLocked($0, in: "snapshots") }.map(\.description)
        return "Keep snapshots in preferences: they never lock, and \(speed(of: .preferences))."
            + (blank.isEmpty ? "" : " On \(blank.joined(separator: " and ")) a widget goes blank while locked.")
    }
}
#endif
