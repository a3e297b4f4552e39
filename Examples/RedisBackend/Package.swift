// swift-tools-version: 6.1
import PackageDescription

func keyberth(_ names: String...) -> [Target.Dependency] { names.map { .product(name: $0, package: "Keyberth") } }

let package: Package = Package(
    name: "RedisBackend",
    products: [
        .library(name: "KeyberthRedis", targets: ["KeyberthRedis"]),
        .executable(name: "keyberth-redis", targets: ["RedisCommand"]),
    ],
    dependencies: [.package(name: "Keyberth", path: "../..", traits: ["Vault"])],
    targets: [
        .systemLibrary(name: "CHiredis", providers: [.apt(["libhiredis-dev"])]),
        .target(
            name: "KeyberthRedis",
            dependencies: ["CHiredis"] + keyberth("Keyberth", "KeyberthPluginKit", "KeyberthSealing")),
        .executableTarget(
            name: "RedisCommand",
            dependencies: ["KeyberthRedis"] + keyberth("KeyberthCLI", "KeyberthVault", "KeyberthPreferences")),
        .executableTarget(name: "RedisConformance", dependencies: ["KeyberthRedis"] + keyberth("KeyberthTesting")),
    ]
)
