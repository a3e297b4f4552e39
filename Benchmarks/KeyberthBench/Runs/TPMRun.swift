#if Vault && SecretService && Postgres
import Keyberth
import KeyberthSystem

/// Measures a vault on a software TPM, with a PIN, beside one with a passphrase.
struct TPMRun {
    private static let items: Int = 100

    let subject: Subject
    let report: Report

    func run() async throws {
        guard report.plan.wants("vault.tpm", of: subject) else { return }
        let sealed: Rig
        do {
            sealed = try await Rig(.tpmVault)
        } catch let error as SystemError {
            return report.skip("tpm", because: error.description)
        }
        let plain: Rig = try await Rig(subject)
        for rig in [sealed, plain] { try await Shelf.sessions(rig.stores.sessions).fill(0..<Self.items) }
        try await compare("vault.tpm.unlock", "an unlock beside a passphrase's", sealed, plain, block: 1) { rig in
            try await rig.stores.lockAll()
            return try await Stopwatch.time { try await rig.unlock() }
        }
        try await compare("vault.tpm.read", "a read beside a passphrase's", sealed, plain, block: 100) { rig in
            try await Shelf.sessions(rig.stores.sessions).read(Payload(item: .random(in: 0..<Self.items))).accepted()
        }
    }

    private func compare(
        _ name: String, _ calls: String, _ sealed: Rig, _ plain: Rig, block: Int, call: (Rig) async throws -> Int
    ) async throws {
        guard report.plan.wants(name, of: subject) else { return }
        let row: Comparison = Comparison(name: name, baselineName: calls, target: nil, items: Self.items, block: block)
        report.peers.append(
            try await row.measure(
                isQuick: report.isQuick, ours: { _ in try await call(sealed) }, baseline: { _ in try await call(plain) }
            ))
    }
}
#endif
