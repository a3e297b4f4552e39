import Glibc
import KeyberthHarness
import KeyberthSystem
import Testing

@Suite struct ChildProcessTests {
    @Test func aProgramThatDoesNotEndIsDescribedWithItsChildren() async throws {
        let shell = try ChildProcess(["sh", "-c", "sleep 600; true"], environment: ["PATH": "/usr/bin:/bin"])
        let tree = ProcessTree(of: shell.pid)
        let child = try await poll(for: "the child") { tree.children.first }
        kill(child, SIGSTOP)
        try await waitUntil("the child to stop") { "\(tree)".contains("Process \(child): T") }

        let error = try await #require(throws: SystemError.self) { try await shell.wait(timeout: .zero) }
        #expect(error.description.contains("waiting for sh to exit.\nProcess \(shell.pid): "))
        #expect(error.description.contains("\nProcess \(child): T in "))
    }
}
