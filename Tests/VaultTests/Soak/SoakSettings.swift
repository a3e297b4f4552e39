import Foundation
import Testing

/// The whole number in an environment variable.
func soakSetting(_ name: String, or fallback: Int) throws -> Int {
    guard let text = ProcessInfo.processInfo.environment[name], !text.isEmpty else { return fallback }
    return try #require(Int(text).flatMap { $0 >= 0 ? $0 : nil }, "\(name) must be a whole number.")
}

/// One subject's part of `total` rounds, such that the parts add up.
func soakShare(of total: Int, for subject: SoakSubject, among subjects: [SoakSubject]) -> Int {
    (total + (subjects.firstIndex(of: subject) ?? 0)) / subjects.count
}

/// Prints a line at once, so that a long run shows how far it has come.
func soakReport(_ line: String) { FileHandle.standardOutput.write(Data("\(line)\n".utf8)) }
