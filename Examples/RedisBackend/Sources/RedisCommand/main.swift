import KeyberthCLI
import KeyberthPreferences
import KeyberthRedis
import KeyberthVault

await CommandLineTool.main(plugins: [.redis, .vault, .preferences])
