// swift-tools-version: 6.1
import PackageDescription

// Its store and its test are taken from docs/development/writing-a-plugin.md.
let package = Package(
    name: "Plugin",
    dependencies: [.package(url: "KEYBERTH_URL", from: "1.0.0", traits: [])],
    targets: [
        .testTarget(
            name: "PluginTests",
            dependencies: ["Keyberth", "KeyberthTesting"].map { .product(name: $0, package: "Keyberth") },
            path: "Tests")
    ]
)
