import Testing

@testable import Keyberth

@Suite struct RecordedSettingsTests {
    @Test(
        arguments: [
            ("postgresql://u:sesame@db:5432/d?sslmode=require", "postgresql://u@db:5432/d?sslmode=require"),
            ("postgresql://u:op%40en?sesame@db/d", "postgresql://u@db/d"),
            ("postgresql:///d?host=%2Frun&PASSWORD=sesame&sslpassword=sesame", "postgresql:///d?host=%2Frun"),
            ("postgresql://db/d?pass%77ord=sesame", "postgresql://db/d"),
            (#"host=db password = 'open \' sesame' dbname=passwords"#, "host=db dbname=passwords"),
            ("redis://:sesame@cache/0", "redis://@cache/0"), ("/srv/my data", "/srv/my data"),
            ("postgres://a-long-name-of-a-service-account@db/d", "postgres://a-long-name-of-a-service-account@db/d"),
            ("https://sesame-sesame-sesame-sesame@host/", nil), ("postgresql://u:12/sesame@db/d", nil),
            ("host=db password=open sesame", nil), ("postgresql://u:open@x?sesame@db/d", nil),
            ("postgresql://u@db:5432?dbname=d&password=open@sesame", "postgresql://u@db:5432?dbname=d"),
            ("postgresql://u:sesame@db?dbname=d&user=a@b", "postgresql://u@db?dbname=d&user=a@b"),
            ("postgresql://u:\u{E31}sesame@db/d", "postgresql://u@db/d"), ("host=db password=\u{301}sesame", "host=db"),
            ("host=db password=open\u{A0}sesame=1", "host=db"), ("Server=db;Password=\u{301}sesame", nil),
            ("postgresql://db/d?application_name=walks@web1", "postgresql://db/d?application_name=walks@web1"),
            ("postgresql://u:sesame\u{600}@db/d", "postgresql://u@db/d"),
            ("postgresql://u:se\u{301}same@db/d", "postgresql://u@db/d"),
            ("Server=db;Password=sesame", nil), ("u:sesame@tcp(db)/d", nil), (#"{"token": "sesame"}"#, nil),
        ] as [(String, String?)])
    func aPasswordIsLeftOutAndThePlaceStays(_ text: String, _ recorded: String?) {
        #expect(ConnectionString.withoutPasswords(text) == recorded)
    }

    @Test(
        arguments: [
            ("postgresql://u@db/old", "postgresql://u:pw@db/new", "postgresql://u:pw@db/old"),
            ("postgresql://u@db/old", "postgresql://u:pw\u{600}@db/new", "postgresql://u:pw\u{600}@db/old"),
            ("host=db dbname=old", "host=db password=pw dbname=new", "host=db password=pw dbname=new dbname=old"),
            ("postgresql://u@old/d", "postgresql://u:pw@new/d", nil), ("host=old", "host=new password=pw", nil),
        ] as [(String, String, String?)])
    func aPasswordIsLentOnlyToItsOwnServer(_ recorded: String, _ current: String, _ restored: String?) {
        #expect(ConnectionString.restoring(recorded, from: current) == restored)
    }

    @Test func theRecordIsASectionThatHoldsAllButPasswords() throws {
        var settings = BackendSettings(backend: "Mine")
        settings.keyFile = "/etc/key"
        settings.options = ["path": "/srv/a", "keyPrefix": "walks", "tokenFile": "/etc/t"]
        func reread() throws -> RecordedSettings {
            let json = JSON(["sessions": RecordedSettings(settings).json])
            #expect(!json.text.contains("sesame"))
            return RecordedSettings(read: try StoreConfiguration(parsing: json.bytes, at: "/f", app: "a").sessions)
        }
        let vault = BackendSettings(backend: "vault")
        #expect(try reread().completed(from: vault) == settings.location)
        for name in ["password", "apiKey", "access_token", "auth", "PIN", "clientSecret"] {
            settings.options[name] = "sesame"
        }
        settings.options["dsn"] = "host=db password=sesame"
        let recorded = try reread()
        #expect(recorded == RecordedSettings(settings) && recorded.completed(from: vault) == nil)
        settings.options["password"] = "another"
        #expect(recorded.namesSameStore(as: settings))
        settings.options["dsn"] = "host=other password=sesame"
        #expect(!recorded.namesSameStore(as: settings))
    }
}
