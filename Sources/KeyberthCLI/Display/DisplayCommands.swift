extension Command {
    static let displayCommands: [Command] = {
        var commands: [Command] = [publishSnapshot] + snapshotCommands + preferenceCommands + [audit]
        #if Sodium
        commands += fileCommands + folderCommands
        #endif
        #if SecretService
        commands.append(followScreen)
        #endif
        return commands
    }()
}
