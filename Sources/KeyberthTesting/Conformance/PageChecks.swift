import Keyberth

/// The contract of listings by page.
struct PageChecks {
    private static let count: Int = 7
    private static let limit: Int = 3

    let stores: Stores

    var all: [Check] {
        [Check("pages: accounts", accounts), Check("pages: items", items), Check("pages: widgets", widgets)]
    }

    private func accounts() async throws {
        let names: [AccountID] = try (0...Self.count).map { _ in try AccountID(uniqueName()) }
        for name in names { try await stores.sessions.save(AuthSession(accessToken: Secret("token")), for: name) }
        try await stores.sessions.remove(names[0])
        try await expectPages(stores.sessions.accounts(after:limit:), among: names, toHold: names.dropFirst())
        for name in names { try await stores.sessions.remove(name) }
    }

    private func items() async throws {
        let (service, tag): (String, String) = (uniqueName(), uniqueName())
        let ids: [SecretID] = try (0...Self.count).map { try SecretID(service: service, account: "\($0)") }
        for id in ids {
            try await stores.secrets.save(Secret("value"), for: id, options: SecretOptions(attributes: ["tag": tag]))
        }
        try await stores.secrets.save(
            Secret("value"), for: ids[0], options: SecretOptions(attributes: ["tag": "other"]))
        for query in [SecretQuery(), SecretQuery(service: service), SecretQuery(attributes: ["tag": tag])] {
            try await expectPages(
                { try await stores.secrets.list(matching: query, after: $0, limit: $1).compactMap(\.id) }, among: ids,
                toHold: ids.dropFirst(query.attributes.count))
        }
        for id in ids { try await stores.secrets.remove(id) }
    }

    private func widgets() async throws {
        let names: [WidgetID] = try (0...Self.count).map { _ in try WidgetID(uniqueName()) }
        try await stores.snapshots.replace(
            Dictionary(uniqueKeysWithValues: names.map { ($0, WidgetSnapshot(state: .loading)) }))
        try await stores.snapshots.replace([names[0]: nil])
        try await expectPages(stores.snapshots.widgets(after:limit:), among: names, toHold: names.dropFirst())
        try await stores.snapshots.replace(Dictionary(uniqueKeysWithValues: names.map { ($0, nil) }))
    }

    /// The store may hold others' names too, so only those `among` the check's own are compared.
    private func expectPages<Name: Hashable>(
        _ page: (PageCursor?, Int) async throws -> Page<Name>, among own: [Name], toHold expected: ArraySlice<Name>
    ) async throws {
        var found: [Name] = []
        try await Page.forEach(
            { try await page($0, Self.limit) },
            visit: { names in
                try expect(names.count <= Self.limit, "no page is over its limit")
                found += names.filter(own.contains)
            })
        try expect(found.count == expected.count && Set(found) == Set(expected), "the pages hold each name once")
        try await expect("a limit of zero", throws: .invalidInput) { try await page(nil, 0) }
        try await expect("a made-up cursor", throws: .invalidInput) { try await page(PageCursor("?"), Self.limit) }
    }
}
