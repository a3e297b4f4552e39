#if Sodium
public import FoundationEssentials
package import Keyberth
import KeyberthSystem

extension ProtectedFiles {
    /// Starts a file that keeps the class of the one it replaces. A new file gets `afterFirstUnlock`.
    public func create(_ name: String) async throws -> ProtectedFileWriter {
        try await create(name, protection: try await keptProtection(of: name))
    }

    /// Adds or replaces a file in one step, and keeps its class. A new file gets `afterFirstUnlock`.
    public func write(_ content: Data, to name: String) async throws {
        try await write(content, to: name, protection: try await keptProtection(of: name))
    }

    /// The class that new content gets when none is given.
    package func keptProtection(of name: String) async throws -> Protection {
        guard try FileNames.status(of: try names.path(of: name))?.isRegular == true else { return .afterFirstUnlock }
        do {
            return try await protection(of: name) ?? .afterFirstUnlock
        } catch let error as StoreError where error.code == .damaged || error.code == .newerFormat {
            // Its header names no class, and replacing it is how it is mended.
            return .afterFirstUnlock
        }
    }
}
#endif
