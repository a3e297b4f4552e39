#if SecretService && Vault && Postgres
import Foundation
import Keyberth
import KeyberthBackup
import KeyberthFiles

/// The activities that work on files, on keys or on a whole store. A change with no key must alter no value.
extension SoakWriter {
    /// Makes what the activities in the note `plan` take for granted.
    func prepare() async throws {
        let plan = job.notes["plan"]?.split(separator: ",") ?? []
        if plan.contains("passphrase") {
            try await changePassphrase(to: 1) { _ = try await stores.initialize(passphrase: $0) }
        }
        if plan.contains("waiting") { try await ProtectedFiles(stores).prepareForLockedWrites() }
        if plan.contains("recover") {
            _ = try await stores.initialize(passphrase: passphrase)
            try await announce(1, for: ["codes"]) {
                let (code, slot) = try await stores.addRecoveryCode(passphrase: passphrase)
                (job.notes["code"], job.notes["code-slot"]) = (code.revealText(), slot.id)
            }
        }
        guard plan.contains("protect") else { return }
        try await announce(2, for: SoakJob.converted.names) {
            for name in SoakJob.converted.names {
                try await job.convertedFiles(stores).write(Data(SoakJob.text(SoakJob.converted.number).utf8), to: name)
            }
        }
    }

    func maintain(_ number: Int) async throws {
        switch job.notes["activity"] {
        case "files":
            try await write("file", number) { key, text in
                guard let text else { return try await ProtectedFiles(stores).remove(key) }
                try await ProtectedFiles(stores).write(Data(text.utf8), to: key)
            }
        case "protect": try await convert(toPlain: number % 2 == 0)
        case "locks":
            try await announce(0, for: []) { try await number % 2 == 0 ? stores.lock() : stores.lockAll() }
            try await announce(0, for: []) { _ = try await stores.unlock(UnlockRequest(passphrase: passphrase)) }
        case "rekey": try await announce(0, for: []) { _ = try await stores.rekey(passphrase: passphrase) }
        case "passphrase":
            let old = passphrase ?? Secret("")
            try await changePassphrase(to: number) { try await stores.changePassphrase(from: old, to: $0) }
        case "codes": try await addOrRemoveCode()
        case "recover":
            let code = Secret(job.notes["code"] ?? "")
            guard passphrase != nil else {
                return try await announce(0, for: []) { _ = try await stores.recover(with: code) }
            }
            try await changePassphrase(to: number) { _ = try await stores.recover(with: code, passphrase: $0) }
        case "backup": try await exportAndImport(number)
        case "migration":
            try await announce(number, for: ["place"]) { try await job.migrate() }
            (job.here, job.there) = (job.there, job.here)
        default: throw CocoaError(.featureUnsupported)
        }
    }

    private func changePassphrase(to number: Int, _ change: (Secret) async throws -> Void) async throws {
        try await announce(number, for: ["passphrase"]) {
            try await finishingRekey { try await change(SoakJob.passphrase(number)) }
        }
        job.notes["passphrase"] = "\(number)"
    }

    /// An interrupted rekey is left as it is for the other activities, but a change of slots asks for its end.
    private func finishingRekey(_ change: () async throws -> Void) async throws {
        do {
            try await change()
        } catch let error as StoreError where error.message.hasPrefix("A rekey is unfinished") {
            _ = try await stores.rekey(passphrase: passphrase)
            try await change()
        }
    }

    /// A converted file's value is 1 while it is plain, and 2 while it is protected.
    private func convert(toPlain: Bool) async throws {
        let files = job.convertedFiles(stores)
        try await announce(toPlain ? 1 : 2, for: SoakJob.converted.names) {
            let report = try await toPlain ? files.unprotect() : files.protect()
            guard report.failures.isEmpty else { throw StoreError(.system, "\(report.failures)") }
        }
    }

    /// The value of `codes` is their count. The first code stays, to recover with.
    private func addOrRemoveCode() async throws {
        let codes = try await stores.keySlots().filter(\.isRecoveryCode)
        guard let other = codes.first(where: { $0.id != job.notes["code-slot"] }) else {
            return try await announce(codes.count + 1, for: ["codes"]) {
                try await finishingRekey { _ = try await stores.addRecoveryCode(passphrase: passphrase) }
            }
        }
        try await announce(codes.count - 1, for: ["codes"]) {
            try await finishingRekey { try await stores.removeKeySlot(other.id, passphrase: passphrase) }
        }
    }

    /// The value of `export` is that of the item `item-saved` in the file.
    private func exportAndImport(_ number: Int) async throws {
        let id = try job.id("item-saved")
        try await announce(number, for: [id.account]) {
            _ = try await stores.secrets.save(Secret(SoakJob.text(number)), for: id)
        }
        try await announce(number, for: ["export"]) {
            _ = try await stores.exportBackup(
                to: job.exportPath, passphrase: SoakJob.exportPassphrase,
                options: ExportOptions(includesDeviceOnly: true))
        }
        try await announce(0, for: [id.account]) { try await stores.secrets.remove(id) }
        try await announce(number, for: [id.account]) {
            try await stores.importBackup(from: job.exportPath, passphrase: SoakJob.exportPassphrase)
        }
    }
}
#endif
