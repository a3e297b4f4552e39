import Testing

@testable import Keyberth
@testable import KeyberthPostgres

/// The core reads connection strings without libpq, and must agree with it. Nothing is contacted.
@Suite struct ConnectionStringTests {
    private static let logins = [
        "u@", "u:sesame@", "u:a?sesame@", "u:\u{301}sesame@", "u:sesame\u{600}@", "u:a%40sesame@",
    ]
    private static let queries = [
        "", "?host=/run", "?user=a@b", "?application_name=a@b&passfile=/f", "?password=a@sesame", "?passfile=/f&port=1",
        "?sslmode=require&password=\u{301}sesame",
    ]

    private func settings(in text: String) throws -> [String: String] {
        let pq = try LibPQ.load()
        return pq.take(try #require(pq.conninfoParse(text, nil))).reduce(into: [:]) { $0[$1.keyword] = $1.value }
    }

    @Test(arguments: logins, queries) func aURLIsReadAsLibpqReadsIt(_ login: String, _ query: String) throws {
        for server in ["db.invalid", "db.invalid:5432", "[::1]:5432,db.invalid", ""] {
            for path in ["", "/", "/d"] {
                let url = "postgresql://\(login)\(server)\(path)\(query)"
                var expected = try settings(in: url)
                #expect(ConnectionString.values(of: ["passfile"], in: url).first == expected["passfile"], "\(url)")
                let password = expected.removeValue(forKey: "password")
                #expect(password.map(ConnectionString.passwords(in: url).contains) != false, "\(url)")
                let recorded = try #require(ConnectionString.withoutPasswords(url), "\(url)")
                #expect(try settings(in: recorded) == expected, "\(url)")

                let earlier = try #require(
                    ConnectionString.withoutPasswords("postgresql://\(login)\(server)/old\(query)"))
                (expected["dbname"], expected["password"]) = ("old", password)
                #expect(
                    try settings(in: #require(ConnectionString.restoring(earlier, from: url))) == expected, "\(url)")
            }
        }
    }
}
