import Keyberth
import KeyberthCLI
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthVault

var plugins: [StorePlugin] = [.preferences]
#if Vault
plugins.append(.vault)
#endif
#if SecretService
plugins.append(.secretService)
#endif
#if Postgres
plugins.append(.postgres)
#endif
await CommandLineTool.main(plugins: plugins)
