import Keyberth
import KeyberthRedis
import KeyberthTesting

let stores: Stores = try await Stores.open(.load(app: "com.example.walks"), plugins: [.redis])
try await Conformance.check(stores, controls: LockControls(stores))

// These make a rekey last long enough for check.sh to stop it halfway.
for number in 1...500 {
    try await stores.secrets.save(Secret("value-\(number)"), for: SecretID(service: "bulk", account: "item-\(number)"))
}
