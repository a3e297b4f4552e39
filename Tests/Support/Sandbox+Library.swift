#if SecretService && Vault && Postgres
import KeyberthHarness
import KeyberthSystem

extension Sandbox {
    /// Compiles C into a library for `LD_PRELOAD`, and returns its path.
    package func buildLibrary(from source: String) async throws -> String {
        let library = "\(home.path)/library.so"
        let built = try await ChildProcess.run(
            ["clang", "-shared", "-fPIC", "-o", library, try write(source, to: "library.c")], environment: environment)
        guard built.status == 0 else { throw SystemError(.misconfigured, built.errors) }
        return library
    }
}
#endif
