extension Command {
    static let credentialCommands: [Command] = [
        Command(
            name: "credential git", operands: ["ACTION"], choices: GitHelper.actions,
            options: [GitHelper.account, GitHelper.url, GitHelper.username],
            summary: "Answer git as its credential helper: get, store or erase.",
            details: "Set it up with: git config --global credential.helper '!keyberth --app ID credential git'. "
                + "If the store is locked or unreachable, it says so and tells git to stop."
        ) { try await GitHelper($0).run() },
        Command(
            name: "credential docker", operands: ["ACTION"], choices: DockerHelper.actions,
            summary: "Answer Docker as its credential helper: get, store, erase or list.",
            details:
                "Put \"credsStore\": \"keyberth\" in ~/.docker/config.json, and set KEYBERTH_APP. Docker then runs "
                + "docker-credential-keyberth, which is a link to this command. A link named "
                + "docker-credential-keyberth-ID, with \"credsStore\": \"keyberth-ID\", needs no variable."
        ) { try await DockerHelper(call: $0).run() },
    ]
}
