#if Vault && SecretService && Postgres
import Dispatch
import Glibc
import Keyberth
import KeyberthSystem

/// The program: it runs each backend in turn, and then reports.
enum Benchmark {
    static func main(_ arguments: [String]) async -> Int32 {
        do {
            if arguments.first != Worker.flag { try Scratch.enter(arguments: arguments) }
        } catch {
            return exitCode(after: error)
        }
        let work: Task<Void, any Error> = Task {
            if arguments.first == Worker.flag { return try await Worker.run(Array(arguments.dropFirst())) }
            guard let options = try BenchOptions(arguments) else { return print(BenchOptions.help) }
            try await run(options)
        }
        // Cancelling, unlike dying, removes the temporary folders, kernel keys and schemas.
        let interrupts: [any DispatchSourceSignal] = [SIGINT, SIGTERM].map { number in
            signal(number, SIG_IGN)
            let source: any DispatchSourceSignal = DispatchSource.makeSignalSource(
                signal: number, queue: DispatchQueue(label: "signals"))
            source.setEventHandler { work.cancel() }
            source.resume()
            return source
        }
        defer { withExtendedLifetime(interrupts) {} }
        guard case .failure(let error) = await work.result else { return 0 }
        return exitCode(after: error)
    }

    private static func exitCode(after error: any Error) -> Int32 {
        Progress.finish()
        Progress.note("keyberth-bench: \(error is CancellationError ? "Interrupted." : Text.printable("\(error)"))")
        return [.invalidInput, .configuration, .tooLarge].contains((error as? StoreError)?.code) ? 2 : 1
    }

    private static func run(_ options: BenchOptions) async throws {
        let scratch: Scratch = try Scratch()
        defer { withExtendedLifetime(scratch) {} }
        let plan: Plan = options.plan
        let report: Report = Report(machine: Machine(folder: Scratch.path), plan: plan)
        for subject in options.subjects where !plan.rows(of: subject).isEmpty {
            guard try await measureLocking(of: subject, report: report) else { continue }
            try await RatioRun(subject: subject, report: report).run()
            try await ManagerRun.run(on: subject, report: report)
            try await TPMRun(subject: subject, report: report).run()
            try await MigrationRun(subject: subject, report: report).run()
            try await ScaleRun(subject: subject, report: report).run()
        }
        Progress.finish()
        print(TerminalReport(report: report).text)
        if let path = options.jsonPath { try write(report.json.text + "\n", to: path) }
        if let path = options.htmlPath { try write(HTMLReport(report: report).page, to: path) }
    }

    /// Returns false if the subject cannot run here.
    private static func measureLocking(of subject: Subject, report: Report) async throws -> Bool {
        let plan: Plan = report.plan
        // A server that the user named is what the run is for, so its failure is an error.
        let isOptional: Bool = subject.backend != "postgres" || plan.databaseURL == nil
        let rig: Rig
        do {
            Progress.show("\(subject): starting")
            rig = try await Rig(subject, databaseURL: plan.databaseURL)
        } catch  where isOptional && !Task.isCancelled {
            report.skip(subject.backend, because: "\(error)")
            return false
        }
        defer { withExtendedLifetime(rig) {} }
        report.capabilities[subject] = subject.holdsSecrets ? rig.stores.secrets.capabilities : nil
        if plan.wants(.lockStates, of: subject) { try await LockStateRun(rig: rig, report: report).run() }
        if plan.wants(.lockFlips, of: subject) { try await FlipRun(rig: rig, report: report).run() }
        return true
    }

    private static func write(_ text: String, to path: String) throws {
        let descriptor: Int32 = try systemCall("write \(path)") {
            open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0o666)
        }
        try OpenFile(owning: descriptor, path: path).write(Array(text.utf8))
    }
}
#endif
