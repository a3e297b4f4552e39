import Foundation
import Keyberth
import KeyberthHarness
import KeyberthSystem
import KeyberthTestSupport
import Testing

extension Shell {
    static let clients = "\(Products.root)/.build/clients/bin"

    /// A home as docs/command-line/recipes.md expects it: the default folders, and the command in `~/.local/bin`.
    static func workstation(tokens: TokenServer? = nil) throws -> Shell {
        try #require(try FileStatus.of(clients) != nil, "Run scripts/setup-clients.sh.")
        let shell = try Shell()
        for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] { shell.environment[name] = nil }
        shell.environment["PATH"] = "\(shell.home)/.local/bin:\(clients):/usr/bin:/bin"
        shell.environment["GIT_CONFIG_NOSYSTEM"] = "1"
        shell.environment["DOCKER_HOST"] = "unix://\(shell.home)/run/no-docker"
        try shell.sandbox.write(
            #"{"timeoutSeconds": 60, \#(tokens?.configuration() ?? "")}"#, to: ".config/\(Sandbox.app)/keyberth.json")
        try Folder.make("\(shell.home)/.local/bin")
        try #require(symlink(Products.command, "\(shell.home)/.local/bin/keyberth") == 0)
        return shell
    }

    /// The commands of a running backend's sandbox.
    static func on(_ running: RunningBackend) throws -> Shell {
        let shell = try Shell()
        shell.environment = running.sandbox.environment.merging(["KEYBERTH_APP": Sandbox.app]) { $1 }
        return shell
    }

    func writeProgram(_ script: String, to path: String) throws {
        try #require(chmod(try sandbox.write("#!/bin/sh\n\(script)\n", to: path), 0o700) == 0)
    }

    /// Signs the account in with a token that has expired, so that its first use refreshes it.
    func signInExpired(_ account: String) async throws {
        try await run("login", account, input: TokenServer.response(account, lifetime: 0)).succeeds()
    }
}

/// The first block of code in docs/command-line/recipes.md that holds `text`.
func recipe(_ text: String) throws -> String {
    let page = try String(contentsOfFile: "\(Products.root)/docs/command-line/recipes.md", encoding: .utf8)
    let blocks = page.components(separatedBy: "```").enumerated().filter { $0.offset % 2 == 1 }.map(\.element)
    return String(try #require(blocks.first { $0.contains(text) }).drop { $0 != "\n" }.dropFirst())
}

extension LoopbackServer.Request {
    /// `user:password`, from basic authentication.
    var login: String? {
        headers["authorization"].flatMap { Data(base64Encoded: String($0.dropFirst("Basic ".count))) }
            .map { String(decoding: $0, as: UTF8.self) }
    }
}
