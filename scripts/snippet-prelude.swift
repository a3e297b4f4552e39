// The names that the Swift fragments under docs/ assume. scripts/check-snippets type-checks them against this, and
// never runs them.
import Foundation
import Keyberth
import KeyberthOAuth
import KeyberthSealing

func given<Value>() -> Value { fatalError("A fragment is never run.") }

// What an earlier block has made.

var configuration: StoreConfiguration {
    get { given() }
    set {}
}
let stores: Stores = given()
let manager: SessionManager = given()
let ada: AccountID = given()
let account: AccountID = given()
let id: SecretID = given()
let query: SecretQuery = given()
let oauth: OAuthSettings = given()
let settings: OAuthSettings = given()
enum Key: String, SecretName { case apiKey }

// The app's own data.

struct Summary: Codable {}
struct Route: Codable {}
struct Code: Codable {}
let summary: Summary = given()
let code: Code = given()
let newCode: Code = given()
let body: Data = given()
let photo: Data = given()
let thumbnail: Data = given()
let track: AsyncThrowingStream<Data, any Error> = given()
let cookie: Secret = given()
let cookieHeader: String? = given()
let newID: Secret = given()
let temporaryFolder: String = given()

// The app's own code.

struct Request { let uri: String }
struct Response { let status: Int }
struct API {
    func walks(bearer: Secret) async throws -> Response { given() }
    func renew(_ session: AuthSession) async throws -> AuthSession { given() }
    func deleteGrant(_ token: Secret) async throws {}
}
struct Panel { func requestRedraw(of widget: WidgetID) {} }
struct MyClient: HTTPTransport {
    func send(_ request: HTTPTransportRequest) async throws -> HTTPTransportResponse { given() }
}
let request: Request = given()
let api: API = given()
let panel: Panel = given()
func show(_ items: [SecretListing]) {}
func draw(_ summary: Summary) {}
func drawPlaceholder(for status: WidgetStatus) {}
func redraw(_ steps: Int) {}
func upload(_ piece: Data) {}
func savedCursor() async throws -> EventCursor? { given() }
func save(_ cursor: String) async throws {}
func closeSockets(of account: AccountID, _ device: DeviceID?) async {}
func checkEverySocket() async {}

// A plugin's own code.

struct MyKeyService: KeyProvider {
    let name: String = "mine"
    func makeKey(in context: BackendContext) async throws -> (key: Secret, handle: String) { given() }
    func key(for handle: String, in context: BackendContext) async throws -> Secret { given() }
}

// swift-format-ignore: AlwaysUseLowerCamelCase
/// Stands for the initializer of a whole storage.
func RedisStorage(_ context: BackendContext) throws -> any SealedStorage { given() }
