import FoundationEssentials
import Glibc
import Keyberth

/// One parser under test. It may refuse an input with a `StoreError`; anything else it throws is a finding.
struct FuzzTarget: Sendable {
    let name: String
    /// Valid inputs to start from. Each must be accepted.
    let seeds: @Sendable () throws -> [[UInt8]]
    let run: @Sendable ([UInt8]) throws -> Void

    static let all: [FuzzTarget] = [
        textTargets, plainTargets, helperTargets, oauthTargets, settingTargets, recordTargets, sessionTargets,
        keyTargets, sealedTargets, messageTargets,
    ].flatMap { $0 }

    static let chosen: FuzzTarget? = all.first { $0.name == environment("KEYBERTH_FUZZ_TARGET") }
}

/// A rule that the parser broke without crashing.
struct Violation: Error {
    let rule: String
}

/// Throws a ``Violation`` if the condition is false, or throws.
func require(_ rule: String, _ condition: () throws -> Bool) throws {
    guard (try? condition()) == true else { throw Violation(rule: rule) }
}

/// The content of files, by their paths from the package's root.
func files(_ paths: String...) throws -> [[UInt8]] {
    try paths.map { Array(try Data(contentsOf: URL(filePath: $0))) }
}

/// The content of the files in a folder, by its path from the package's root.
func files(in folder: String, endingIn suffix: String = "") throws -> [[UInt8]] {
    try FileManager.default.contentsOfDirectory(atPath: folder).filter { $0.hasSuffix(suffix) }.sorted()
        .flatMap { try files("\(folder)/\($0)") }
}

func texts(_ texts: String...) -> [[UInt8]] { texts.map { Array($0.utf8) } }

private func environment(_ name: String) -> String? { getenv(name).map { String(cString: $0) } }

private func stop(_ error: any Error) -> Never {
    print("Finding: \(error)")
    fflush(nil)
    abort()
}

/// Lists the targets if none is chosen, and otherwise writes its seeds to `KEYBERTH_FUZZ_SEEDS`, if that is set.
@_cdecl("LLVMFuzzerInitialize")
public func initialize(_: UnsafeMutableRawPointer?, _: UnsafeMutableRawPointer?) -> Int32 {
    guard let target = FuzzTarget.chosen else {
        print(FuzzTarget.all.map(\.name).joined(separator: " "))
        exit(environment("KEYBERTH_FUZZ_TARGET") == nil ? 0 : 2)
    }
    guard let folder = environment("KEYBERTH_FUZZ_SEEDS") else { return 0 }
    do {
        for (number, seed) in try target.seeds().enumerated() {
            try target.run(seed)
            try Data(seed).write(to: URL(filePath: "\(folder)/seed-\(number)"))
        }
    } catch {
        stop(error)
    }
    return 0
}

/// Gives one input to the chosen target.
@_cdecl("LLVMFuzzerTestOneInput")
public func testOneInput(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    do {
        try FuzzTarget.chosen?.run(Array(UnsafeBufferPointer(start: start, count: count)))
    } catch is StoreError {
    } catch {
        stop(error)
    }
    return 0
}
