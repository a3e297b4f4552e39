// swift-tools-version: 6.1
import PackageDescription

// Its one source file is taken from README.md.
let package = Package(
    name: "FirstProgram",
    dependencies: [.package(url: "KEYBERTH_URL", from: "1.0.0")],
    targets: [
        .executableTarget(
            name: "FirstProgram",
            dependencies: ["Keyberth", "KeyberthPreferences", "KeyberthServer", "KeyberthVault"].map {
                .product(name: $0, package: "Keyberth")
            })
    ]
)
