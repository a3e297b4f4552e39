#if Vault && SecretService && Postgres
import Keyberth
import KeyberthHarness
import KeyberthSystem

/// The benchmark's other processes. A ``Rig`` starts them, with its own environment.
enum Worker {
    static let flag: String = "--worker"
    private static let misuse: StoreError = StoreError(.invalidInput, "\(flag) is for the benchmark's own use.")

    static func output(of worker: ChildProcess) async throws -> String {
        let outcome: ChildProcess.Outcome = try await worker.wait(timeout: .seconds(7200))
        guard outcome.status == 0 else { throw StoreError(.system, "A worker failed. \(outcome.errors)") }
        return outcome.output
    }

    static func run(_ arguments: [String]) async throws {
        // A rig's configuration names the benchmark's own app, and loading refuses any other.
        guard arguments.count == 3, let number = Int(arguments[2]),
            let path = processVariable("KEYBERTH_CONFIG")
        else { throw misuse }
        let stores: Stores = try await Stores.open(
            try StoreConfiguration.load(file: path, app: Rig.app), plugins: Rig.plugins)
        if try await stores.lockState() != .unlocked {
            try await stores.unlock(UnlockRequest(passphrase: Rig.passphrase))
        }
        let shelf: Shelf = arguments[1] == "sessions" ? .sessions(stores.sessions) : .snapshots(stores.snapshots)
        switch arguments[0] {
        case "memory": try await readAll(number, from: shelf)
        case "contend": try await contend(among: number, on: shelf, folder: Folder.parent(of: path))
        default: throw misuse
        }
    }

    private static func readAll(_ items: Int, from shelf: Shelf) async throws {
        for item in 0..<items { _ = try await shelf.read(Payload(item: item)).accepted() }
        let kibibytes: Int =
            lines(of: "/proc/self/status").first { $0.hasPrefix("VmHWM") }.flatMap { Int($0.filter(\.isNumber)) } ?? 0
        print(kibibytes << 10, terminator: "")
    }

    /// Nine reads to one write, on the same 100 items as every other worker.
    private static func contend(among processes: Int, on shelf: Shelf, folder: String) async throws {
        let arrivals: SharedWords = try SharedWords("\(folder)/start-\(processes)", count: 1)
        arrivals.increment(0)
        try await waitUntil("the other workers") { arrivals[0] == processes }
        var timings: [[Int]] = [[], []]
        _ = try await sample(50_000, within: .seconds(2)) { index in
            let payload: Payload = Payload(item: .random(in: 0..<100), edition: index)
            if index % 10 == 2 {
                timings[1].append(try await shelf.write(payload).accepted())
            } else {
                timings[0].append(try await shelf.read(payload.item, check: payload.checkAnyEdition).accepted())
            }
        }
        for line in timings { print(line.map(String.init).joined(separator: " ")) }
    }
}
#endif
