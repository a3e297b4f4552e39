#if SecretService && Vault && Postgres
// Jobs that tests run in processes of their own, so that they can race them and kill them.
import Foundation

typealias Job = @Sendable ([String]) async throws -> Void

let jobs = [vaultJobs, displayJobs, sessionJobs, exitJobs, fleetJobs, keyJobs, soakJobs, ["shop": shop]].flatMap { $0 }
let arguments = Array(CommandLine.arguments.dropFirst())
do {
    guard let job = jobs.first(where: { $0.key == arguments.first })?.value else {
        throw CocoaError(.featureUnsupported)
    }
    try await job(Array(arguments.dropFirst()))
} catch {
    FileHandle.standardError.write(Data("\(error)\n".utf8))
    exit(1)
}
#endif
