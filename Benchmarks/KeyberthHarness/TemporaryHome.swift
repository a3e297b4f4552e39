import Glibc
import KeyberthSystem
import Synchronization

/// A throw-away home folder, with an environment that leads to no bus, keyring or database of the user's.
package final class TemporaryHome: Sendable {
    /// A store that outlives its home makes its folders again. So what was removed is removed once more at exit.
    private static let removed: Mutex<[String]> = {
        atexit { TemporaryHome.removed.withLock { for path in $0 { try? Folder.remove(path) } } }
        return Mutex([])
    }()

    package let path: String
    package let environment: [String: String]

    package init() throws {
        let parent: String = processVariable("TMPDIR") ?? "/tmp"
        var template: [CChar] = Array("\(parent)/keyberth-XXXXXX".utf8CString)
        guard mkdtemp(&template) != nil else { throw SystemError(errno: errno, "make a folder in \(parent)") }
        path = String(decoding: template.dropLast().map(UInt8.init(bitPattern:)), as: UTF8.self)
        try Folder.make("\(path)/run")
        var environment: [String: String] = [
            "HOME": path, "XDG_CONFIG_HOME": "\(path)/config", "XDG_DATA_HOME": "\(path)/data",
            "XDG_STATE_HOME": "\(path)/state", "XDG_CACHE_HOME": "\(path)/cache", "XDG_RUNTIME_DIR": "\(path)/run",
            "DBUS_SYSTEM_BUS_ADDRESS": "unix:path=\(path)/run/no-system-bus", "LANG": "C.UTF-8",
        ]
        for name in ["PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS"] {
            environment[name] = processVariable(name)
        }
        self.environment = environment
    }

    deinit {
        try? Folder.remove(path)
        Self.removed.withLock { $0.append(path) }
    }
}
