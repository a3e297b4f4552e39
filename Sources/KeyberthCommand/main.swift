import Keyberth
import KeyberthCLI
import KeyberthPolkit
import KeyberthPortal
import KeyberthPostgres
import KeyberthPreferences
import KeyberthSecretService
import KeyberthTPM
import KeyberthVault

var plugins: [StorePlugin] = [.preferences]
#if Vault
plugins += [.vault, .tpm]
#endif
#if SecretService
plugins += [.secretService, .portal, .polkit]
#endif
#if Postgres
plugins.append(.postgres)
#endif
await CommandLineTool.main(plugins: plugins)
