#if SecretService
import KeyberthPluginKit

/// A sandbox that filters the buses. To an app without the permission, a service seems not to be there.
public enum AppSandbox: Sendable {
    case flatpak
    case snap

    /// The one that this process is in, by the signs that the portal goes by too.
    public static var current: AppSandbox? {
        if (try? FileStatus.of("/.flatpak-info"))?.isRegular == true { return .flatpak }
        let groups: [UInt8] = (try? OpenFile.reading("/proc/self/cgroup")?.read(upTo: 16 << 10)) ?? []
        return String(decoding: groups, as: UTF8.self).split(separator: "/").contains { $0.hasPrefix("snap.") }
            ? .snap : nil
    }

    /// In a sandbox, a sentence that names the permission for a service, with a space before it. Otherwise nothing.
    public static func advice(toReach name: String, onSystemBus: Bool, snapInterface: String) -> String {
        switch current {
        case .flatpak: " This Flatpak may lack the permission --\(onSystemBus ? "system-" : "")talk-name=\(name)."
        case .snap: " This snap may lack a connection to the interface \(snapInterface)."
        case nil: ""
        }
    }
}
#endif
