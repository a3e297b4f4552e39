#if Sodium
public import Keyberth
import KeyberthSystem

extension ProtectedFiles {
    /// Gives every file in the folder and its subfolders the class, whether it is plain or has another class.
    /// Without a class, plain files get `afterFirstUnlock` and protected files keep theirs.
    ///
    /// Each new file is read back and compared before it replaces the old one, so the class must be readable now.
    /// After a kill, call it again. `progress` counts bytes. One file's failure does not stop the others.
    public func protect(as protection: Protection? = nil, progress: @Sendable (WorkProgress) -> Void = { _ in })
        async throws
        -> ProtectReport
    {
        try await convert(to: .protected(protection), isDryRun: false, progress: progress)
    }

    /// Decrypts every protected file in the folder and its subfolders, in place. Plain files stay as they are.
    ///
    /// It throws, with nothing changed, if a file's class is locked. Each plain file is read back and compared before
    /// it replaces the protected one. After a kill, call it again. One file's failure does not stop the others.
    public func unprotect(progress: @Sendable (WorkProgress) -> Void = { _ in }) async throws -> ProtectReport {
        try await convert(to: .plain, isDryRun: false, progress: progress)
    }

    /// What ``protect(as:progress:)`` would report. It changes no file, and makes no key.
    public func previewProtect(as protection: Protection? = nil, progress: @Sendable (WorkProgress) -> Void = { _ in })
        async throws -> ProtectReport
    {
        try await convert(to: .protected(protection), isDryRun: true, progress: progress)
    }

    /// What ``unprotect(progress:)`` would report. It reads each protected file through, and changes none.
    public func previewUnprotect(progress: @Sendable (WorkProgress) -> Void = { _ in }) async throws -> ProtectReport {
        try await convert(to: .plain, isDryRun: true, progress: progress)
    }

    private func convert(to goal: Conversion.Goal, isDryRun: Bool, progress: @Sendable (WorkProgress) -> Void)
        async throws -> ProtectReport
    {
        try names.checkFolder()
        let survey: FolderSurvey = try await performFileWork(on: folder, within: surveyTimeout) {
            try FolderSurvey.checkConvertible(folder, of: stores)
            var survey: FolderSurvey = try FolderSurvey(folder, for: $0)
            if case .protected = goal { try survey.skipKeyHolders(in: folder, of: stores, for: $0) }
            return survey
        }
        try await checkKeys(for: goal, of: survey, isDryRun: isDryRun)
        for name in survey.drafts where !isDryRun { try? await removeIfAbandoned(draft: "\(folder)/\(name)") }
        let total: Int = survey.files.reduce(0) { $0 + $1.size }
        var completed: Int = 0
        var report: ProtectReport = survey.report
        for (name, size) in survey.files {
            do {
                let conversion: Conversion = Conversion(of: "\(folder)/\(name)", in: self, to: goal)
                let show: (Int) -> Void = { progress(WorkProgress(completed: completed + min($0, size), total: total)) }
                if try await isDryRun ? conversion.preview(progress: show) : conversion.run(progress: show) {
                    report.changed.append(name)
                }
                report.succeeded += 1
            } catch {
                report.failures.append(try ProtectReport.Failure(name, error))
            }
            completed += size
            progress(WorkProgress(completed: completed, total: total))
        }
        return report
    }

    private func checkKeys(for goal: Conversion.Goal, of survey: FolderSurvey, isDryRun: Bool) async throws {
        switch goal {
        case .protected(let protection) where isDryRun: try await keys.checkReadable(protection ?? .afterFirstUnlock)
        case .protected(let protection): try await keys.prepareToVerify(protection ?? .afterFirstUnlock)
        case .plain:
            let classes: Set<Protection> = Set(try await listings(of: survey).compactMap(\.protection))
            // A class that the backend lacks has no key here, which is for each of its files to report.
            for protection in classes where keys.secrets.capabilities[protection] != .unsupported {
                try await keys.checkReadable(protection)
            }
        }
    }

    private func removeIfAbandoned(draft path: String) async throws {
        guard let lock = try await names.lock(draft: path, waiting: .zero) else { return }
        try await performFileWork(on: path, within: timeout) { _ in
            defer { lock.release() }
            try Folder.remove(path)
        }
    }
}
#endif
