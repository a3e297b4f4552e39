#if Vault && SecretService && Postgres
import Keyberth
import KeyberthHarness

/// Larger values, more processes and more items, all unlocked.
struct ScaleRun {
    let subject: Subject
    let report: Report

    private var plan: Plan { report.plan }

    func run() async throws {
        guard [.valueSize, .contention, .scale].contains(where: { plan.wants($0, of: subject) }) else { return }
        let rig: Rig = try await Rig(subject, databaseURL: plan.databaseURL)
        defer { withExtendedLifetime(rig) {} }
        let shelf: Shelf = subject.holdsSecrets ? .sessions(rig.stores.sessions) : .snapshots(rig.stores.snapshots)
        try await shelf.fill(0..<100)
        if plan.wants(.valueSize, of: subject) { try await measureValueSizes(on: shelf) }
        if plan.wants(.contention, of: subject) { try await measureContention(in: rig, on: shelf) }
        guard plan.wants(.scale, of: subject) else { return }
        try await Accounts.with(rig.stores) { try await measureScale(in: rig, on: shelf, accounts: $0) }
    }

    private func measureScale(in rig: Rig, on shelf: Shelf, accounts: Accounts) async throws {
        // A keyring and the preferences are each one file that every write replaces.
        let isOneFile: Bool = subject == .keyring || !subject.holdsSecrets
        let last: Int = min(plan.scaleLimit ?? 100_000, isOneFile ? 1000 : .max)
        let limit: Duration = plan.isQuick ? .milliseconds(200) : .seconds(2)
        var stored: Int = 100
        for items in [100, 10_000, 100_000, 1_000_000].filter({ $0 < last }) + [last] {
            Progress.show("\(subject): \(items) items")
            stored = try await shelf.fill(
                stored..<items, width: isOneFile ? 4 : Shelf.fillWidth, progress: "\(subject)")
            let template: Measurement = template(.scale, shelf, items: items)
            report.add(
                .read,
                try await sample(20_000, within: limit) { _ in
                    try await shelf.read(Payload(item: .random(in: 0..<items)))
                }, like: template)
            report.add(
                .write,
                try await sample(1000, within: limit) { _ in
                    try await shelf.write(Payload(item: .random(in: 0..<items)))
                }, like: template)
            let peak: String = try await Worker.output(of: try rig.startWorker(["memory", shelf.name, "\(items)"]))
            report.memory.append((subject, items, Int(peak) ?? 0))
            guard subject.holdsSecrets else { continue }
            // Each sign-out leaves a mark, so a small store gets few of them.
            let visits: [[Shelf.Timing]] = try await sample(min(500, items), within: limit) { _ in
                let item: Int = accounts.unused().lowerBound
                return [try await accounts.signIn(item), try await accounts.signOut(item)].map {
                    Shelf.Timing(nanoseconds: $0, isRefusal: false)
                }
            }
            report.add(.signIn, visits.map { $0[0] }, like: template)
            report.add(.signOut, visits.map { $0[1] }, like: template)
        }
    }

    private func template(_ scenario: Measurement.Scenario, _ shelf: Shelf, items: Int = 100) -> Measurement {
        Measurement(
            subject: subject, scenario: scenario, store: shelf.name,
            protection: subject.holdsSecrets ? .afterFirstUnlock : .always, items: items)
    }

    private func measureValueSizes(on shelf: Shelf) async throws {
        Progress.show("\(subject): value sizes")
        for size in [64, 1024, 16_384, 65_536] {
            var template: Measurement = template(.valueSize, shelf)
            template.valueBytes = size
            let writes: [Shelf.Timing] = try await sample(500, within: .milliseconds(500)) {
                try await shelf.write(Payload(item: 0, edition: $0, size: size))
            }
            let last: Payload = Payload(item: 0, edition: writes.count - 1, size: size)
            report.add(
                .read, try await sample(2000, within: .milliseconds(500)) { _ in try await shelf.read(last) },
                like: template)
            report.add(.write, writes, like: template)
        }
        _ = try await shelf.write(Payload(item: 0))
    }

    private func measureContention(in rig: Rig, on shelf: Shelf) async throws {
        for processes in [1, 2, 4, 8] {
            Progress.show("\(subject): \(processes) processes")
            let workers: [ChildProcess] = try (0..<processes).map { _ in
                try rig.startWorker(["contend", shelf.name, "\(processes)"])
            }
            var timings: [[Shelf.Timing]] = [[], []]
            for worker in workers {
                for (index, line) in try await Worker.output(of: worker).split(separator: "\n").enumerated() {
                    timings[index] += line.split(separator: " ").compactMap { Int($0) }.map {
                        Shelf.Timing(nanoseconds: $0, isRefusal: false)
                    }
                }
            }
            var template: Measurement = template(.contention, shelf)
            template.processes = processes
            report.add(.read, timings[0], like: template)
            report.add(.write, timings[1], like: template)
        }
        try await shelf.fill(0..<100)
    }
}
#endif
