import Foundation
import KeyberthHarness
import KeyberthTestSupport
import Testing

@Suite struct DescriptorScenarios {
    /// Dispatch opens a file in this way, for a moment. If that is closed under it, its thread can end up reading from
    /// a socket with the same number, and no timer fires again.
    private static let library = """
        #include <fcntl.h>
        #include <stdlib.h>
        __attribute__((constructor)) static void start(void) { open(getenv("LIBRARY_FILE"), O_RDONLY); }
        """

    @Test(.enabled(if: !Scene.isInContainer, "There is no second process in a container."))
    func theRefreshingProcessDropsTheCallersFilesAndKeepsItsLibraries() async throws {
        try await Scene.run(on: .vault) { scene in
            let home = scene.home
            let (callers, libraries) = (try home.write("", to: "callers"), try home.write("", to: "libraries"))
            let library = try await home.buildLibrary(from: Self.library)

            scene.server.hold("ada")
            let script = #"LD_PRELOAD=$1 LIBRARY_FILE=$2 exec "$0" --app com.example.walks token ada 7<"$3""#
            let command = try ChildProcess(
                ["bash", "-c", script, Products.command, library, libraries, callers], environment: home.environment)
            try await waitUntil("the refresh") { !scene.server.refreshes.isEmpty || !command.isRunning }
            let child = try #require(ProcessTree(of: command.pid).children.first, "\(command.errors)")

            #expect(try openFiles(of: command.pid).contains("callers"))
            let files = try openFiles(of: child)
            #expect(!files.contains("callers") && files.count { $0 == "libraries" } == 1, "\(files)")
            scene.server.release()
            #expect(try await command.wait().output == "access-ada-1\n", "\(command.errors)")
        }
    }

    /// The last component of each one's path.
    private func openFiles(of pid: Int32) throws -> [String] {
        try FileManager.default.contentsOfDirectory(atPath: "/proc/\(pid)/fd").compactMap {
            try? FileManager.default.destinationOfSymbolicLink(atPath: "/proc/\(pid)/fd/\($0)")
        }
        .map { URL(fileURLWithPath: $0).lastPathComponent }
    }
}
