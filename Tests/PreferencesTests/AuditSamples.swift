import Foundation
import Testing

/// A file as its tool writes it. Each credential in it has "hunter" in its text, or in its base64.
struct AuditSample: Sendable, CustomTestStringConvertible {
    let name: String
    let text: String
    /// The names of the matches.
    let found: [String]

    var testDescription: String { name }

    private static let login = Data("ada:hunter2".utf8).base64EncodedString()
    private static let key =
        "-----BEGIN PRIVATE KEY-----\nMIIEvhunter2AAAAAAAAAAAAAAAAA\nAAAAhunter2BBBBBBBBBBBBBB==\n-----END PRIVATE KEY-----"

    static let all = [
        AuditSample(
            name: ".env",
            text: """
                # Local settings
                export DB_PASSWORD='hunter2 #1'
                DATABASE_URL=postgres://ada:hunter2@db/walks
                REDIS=redis://:hunter/2@cache:6379
                SQL="Server=db;User Id=ada;Password=hunter2;"
                DSN="ada:hunter2@tcp(db:3306)/walks"
                STRIPE_KEY=hunter2Abc123def456ghi789
                PEM="\(key)"
                API_TOKEN=hunter2 # staging
                API_TOKEN=hunter3
                ODBC='Server = db; Pwd = hunter2'
                MAX_TOKENS=4096
                AUTHORIZATION="Bearer ${TOKEN}"
                API_KEY=your-api-key-here
                SECRET=${OTHER_SECRET}
                SMTP_PASSWORD=
                GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
                TEST_URL=postgres://user:password@localhost/test
                APP_URL="postgres://${USER}:${PASSWORD}@db/walks"
                GOOGLE_APPLICATION_CREDENTIALS=/etc/walks/google.json
                PROFILE=https://example.com:8443/@ada?page_token=abc
                CACHE_KEY=0123456789abcdef0123456789abcdef

                """,
            found: [
                "DB_PASSWORD", "DATABASE_URL", "REDIS", "SQL", "DSN", "STRIPE_KEY", "PEM", "API_TOKEN", "API_TOKEN.2",
                "ODBC",
            ]),
        AuditSample(
            name: "config",
            text: """
                [core]
                \tbare
                \taskPass = ksshaskpass
                [user]
                \temail = ada@example.com
                \tsigningkey = 3AA5C34371567BD2AAF1B2C3D4E5F60718293A4B
                [credential "https://example.com"]
                \thelper = "!f() { echo \\"password=$TOKEN\\"; }; f"
                \tuseHttpPath = true
                [remote "origin"]
                \turl = https://ada:hunter2@example.com/walks.git
                \tpushurl = git@example.com:ada/walks.git
                [http "https://example.com/"]
                \textraheader = AUTHORIZATION: basic \(login)
                [url "https://x:hunter2@example.com/"]
                \tinsteadOf = https://example.com/

                """,
            found: ["remote.origin.url", "http.https://example.com/.extraheader", "url"]),
        AuditSample(
            name: "credentials",
            text: """
                [default]
                aws_access_key_id = AKIAIOSFODNN7EXAMPLE
                aws_secret_access_key = /hunter2/K7MDENG+bPxRfiCY
                aws_session_token = hunter2==
                s3 =
                  max_concurrent_requests = 20
                [profile my-token]
                region = eu-west-1
                credential_process = /usr/bin/helper --json

                """,
            found: ["default.aws_secret_access_key", "default.aws_session_token"]),
        AuditSample(
            name: ".npmrc",
            text: """
                //registry.npmjs.org/:_authToken=hunter2
                //npm.example.com/:_authToken=${NPM_TOKEN}
                @walks:registry=https://npm.example.com/
                _auth="\(login)"
                always-auth=true

                """,
            found: ["//registry.npmjs.org/:_authToken", "_auth"]),
        AuditSample(
            name: "pip.conf",
            text:
                "[global]\nextra-index-url =\n    https://ada:hunter2@example.com/simple\n[pypi]\npassword:hunter2=x\n",
            found: ["global.extra-index-url", "pypi.password"]),
        AuditSample(
            name: "wg0.conf",
            text: "[Peer]\nPublicKey = xTIBA5rboUvnH4htodjb6e697QjLERt1NAB4mZqp8Dg=\nPresharedKey = hunter2=\n",
            found: ["Peer.PresharedKey"]),
        AuditSample(
            name: "walks.service",
            text: "[Service]\nEnvironment=MODE=fast\nEnvironment=\"A=1\" \"DB_PASSWORD=hunter2\"\nLoadCredential=db\n",
            found: ["Service.Environment.2"]),
        AuditSample(
            name: "setup.cfg",
            text: "[options]\nrequires =\n  six==1.0\n  a[b] c\n  git+https://a:hunter2@example.com/x#egg=x\n",
            found: ["options.entry.2"]),
        AuditSample(name: "credentials.toml", text: "[registry]\ntoken = \"hunter2\"\n", found: ["registry.token"]),
        AuditSample(
            name: "gradle.properties",
            text:
                "! keys\nstorePassword: hunter2\ndb=jdbc\\:mysql\\://db/w?user\\=a&password\\=hunter2\nsdk.dir=C\\:\\\\sdk\n",
            found: ["storePassword", "db"]),
        AuditSample(
            name: ".git-credentials", text: "https://ada:hunter2@example.com\nhttps://hunter3:hunter4@example.com\n",
            found: ["example.com", "example.com.2"]),
        AuditSample(
            name: ".netrc",
            text:
                "machine example.com\n  login password\n  password \"hunter 2\"\nmacdef init\ncd x y\n\ndefault login a password hunter3\n",
            found: ["example.com.password", "default.password"]),
        AuditSample(name: ".pgpass", text: "# db\ndb:5432:*:ada:hunter\\:2\n", found: ["db:5432:*:ada.password"]),
        AuditSample(name: "id_ed25519", text: key + "\n", found: ["content"]),
        AuditSample(name: "ca.pem", text: "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n", found: []),
        AuditSample(
            name: "config.json",
            text: """
                {"auths": {"ghcr.io": {"auth": "\(login)"}, "quay.io": {}}, "credsStore": "pass", "auth": "oauth2",
                 "token": "{{ token }}"}
                """,
            found: ["auths.ghcr.io.auth"]),
        AuditSample(
            name: "prefs.xml",
            text: """
                <?xml version='1.0' encoding='utf-8' standalone='yes' ?>
                <map>
                    <string name="auth_token">hunter2 &amp; &#55357;&#56832;</string>
                    <string name="a&gt;b">{&quot;refreshToken&quot;:&quot;hunter2&quot;}</string>
                    <set name="cookies">
                        <string>sid=hunter2</string>
                    </set>
                    <long name="token_expiry" value="1700000000" />
                    <boolean name="remember_password" value="true" />
                    <null name="password" />
                    <string name="theme">dark</string>
                </map>

                """,
            found: ["auth_token", "a>b", "cookies.0"]),
    ]
}
