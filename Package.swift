// swift-tools-version: 6.1
import PackageDescription

let settings: [SwiftSetting] = [
    .enableUpcomingFeature("ExistentialAny"),
    .enableUpcomingFeature("InternalImportsByDefault"),
]

/// A dependency on a C library, which is needed only while one of the traits is on.
func library(_ name: String, for traits: Set<String>) -> Target.Dependency {
    .target(name: name, condition: .when(traits: traits))
}

func module(_ name: String, _ dependencies: [Target.Dependency], in folder: String = "Sources") -> Target {
    .target(name: name, dependencies: dependencies, path: "\(folder)/\(name)", swiftSettings: settings)
}

/// A module that sees only public API, as it would in another package.
func outside(_ name: String, _ dependencies: [Target.Dependency], in folder: String = "Plugins") -> Target {
    .target(
        name: name, dependencies: ["Keyberth", "KeyberthPluginKit"] + dependencies, path: "\(folder)/\(name)",
        packageAccess: false, swiftSettings: settings)
}

func tests(_ name: String, _ dependencies: [Target.Dependency] = []) -> Target {
    .testTarget(name: name, dependencies: ["KeyberthTestSupport"] + dependencies)
}

let domain: [Target.Dependency] = ["Keyberth", "KeyberthSystem"]
let plugins: [Target.Dependency] = [
    "KeyberthVault", "KeyberthSecretService", "KeyberthPreferences", "KeyberthPostgres", "KeyberthTPM",
    "KeyberthPortal",
    "KeyberthPolkit",
]
let baselines: [Target.Dependency] = [
    library("CSodium", for: ["Sodium"]), library("CPostgres", for: ["Postgres"]),
]
let products: [String] = [
    "Keyberth", "KeyberthVault", "KeyberthSecretService", "KeyberthPreferences", "KeyberthPostgres", "KeyberthFiles",
    "KeyberthBackup", "KeyberthOAuth", "KeyberthLogind", "KeyberthTesting", "KeyberthSealing",
    "KeyberthServer", "KeyberthAudit", "KeyberthCLI", "KeyberthTPM", "KeyberthPortal", "KeyberthPolkit",
]

let package: Package = Package(
    name: "Keyberth",
    products: products.map { .library(name: $0, targets: [$0]) } + [
        .library(name: "KeyberthPluginKit", targets: ["KeyberthPluginKit", "KeyberthSystem"]),
        .executable(name: "keyberth", targets: ["KeyberthCommand"]),
        .executable(name: "keyberth-bench", targets: ["KeyberthBench"]),
    ],
    traits: [
        .default(enabledTraits: ["SecretService", "Vault", "Postgres"]),
        .trait(
            name: "SecretService", description: "The keyring, logind, polkit and the portal; loads GLib at run time.",
            enabledTraits: ["Sodium"]),
        .trait(name: "Vault", description: "The vault backend; needs SQLite.", enabledTraits: ["Sodium"]),
        .trait(name: "Postgres", description: "The PostgreSQL backend; needs libpq.", enabledTraits: ["Sodium"]),
        .trait(name: "Sodium", description: "Protected files and sealed records; needs libsodium and libkeyutils."),
    ],
    targets: [
        .systemLibrary(name: "CSodium", providers: [.apt(["libsodium-dev"])]),
        .systemLibrary(name: "CKeyutils", providers: [.apt(["libkeyutils-dev"])]),
        .systemLibrary(name: "CSQLite", providers: [.apt(["libsqlite3-dev"])]),
        .systemLibrary(name: "CSecret"),
        .systemLibrary(name: "CPostgres", providers: [.apt(["libpq-dev"])]),
        .systemLibrary(name: "CCurl"),

        module("KeyberthSystem", []),
        module("Keyberth", ["KeyberthSystem"]),
        module("KeyberthPluginKit", domain),
        module(
            "KeyberthSealing",
            domain + ["KeyberthPluginKit", library("CSodium", for: ["Sodium"]), library("CKeyutils", for: ["Sodium"])]),
        outside("KeyberthBus", [], in: "Sources"),
        module("KeyberthFiles", domain + ["KeyberthSealing"]),
        module("KeyberthBackup", domain + ["KeyberthSealing"]),
        module("KeyberthServer", domain + ["KeyberthSealing"]),
        module("KeyberthOAuth", domain + ["CCurl"]),
        module("KeyberthLogind", domain + ["KeyberthBus"]),
        module("KeyberthTesting", domain),
        module("KeyberthAudit", domain),
        module(
            "KeyberthCLI",
            domain + [
                "KeyberthPreferences", "KeyberthFiles", "KeyberthBackup", "KeyberthOAuth", "KeyberthAudit",
                "KeyberthLogind",
            ]),
        .executableTarget(name: "KeyberthCommand", dependencies: ["KeyberthCLI"] + plugins, swiftSettings: settings),

        outside("KeyberthVault", ["KeyberthSealing", library("CSQLite", for: ["Vault"])]),
        outside(
            "KeyberthSecretService",
            ["KeyberthBus", library("CSecret", for: ["SecretService"]), library("CSodium", for: ["SecretService"])]),
        outside("KeyberthPreferences", []),
        outside("KeyberthPostgres", ["KeyberthSealing", library("CPostgres", for: ["Postgres"])]),
        outside("KeyberthTPM", ["KeyberthSealing"]),
        outside("KeyberthPortal", ["KeyberthSealing", "KeyberthBus", library("CSodium", for: ["SecretService"])]),
        outside("KeyberthPolkit", ["KeyberthBus"]),

        module("KeyberthHarness", domain + ["KeyberthBus"], in: "Benchmarks"),
        .executableTarget(
            name: "KeyberthBench",
            dependencies: domain + plugins + ["KeyberthHarness", "KeyberthSealing", "KeyberthServer"] + baselines,
            path: "Benchmarks/KeyberthBench",
            swiftSettings: settings),

        .target(
            name: "KeyberthTestSupport",
            dependencies: domain + plugins + ["KeyberthHarness", "KeyberthSealing", "KeyberthTesting"],
            path: "Tests/Support"),
        .executableTarget(
            name: "KeyberthTestWorker",
            dependencies: domain + plugins + ["KeyberthBackup", "KeyberthFiles", "KeyberthOAuth", "KeyberthServer"],
            path: "Tests/Worker"),
        tests("KeyberthTests"),
        tests("VaultTests"),
        tests("KeySourceTests", ["KeyberthBackup", "KeyberthServer"]),
        tests("SecretServiceTests", ["KeyberthLogind"]),
        tests("PreferencesTests", ["KeyberthAudit"]),
        tests("PostgresTests"),
        tests("FilesTests", ["KeyberthFiles"]),
        tests("OAuthTests", ["KeyberthOAuth"]),
        tests("ProviderTests", ["KeyberthOAuth"]),
        tests("SessionTests", ["KeyberthOAuth", "KeyberthServer", "KeyberthBackup"]),
        tests("MigrationTests", ["KeyberthBackup", "KeyberthFiles", "KeyberthServer"]),
        tests("CostTests", ["KeyberthBackup", "KeyberthServer"]),
        tests("ServerTests", ["KeyberthServer", "KeyberthBackup"]),
        tests("UpgradeTests"),
        tests("BenchTests"),
        tests("CommandTests", ["KeyberthCLI"]),
    ]
)
