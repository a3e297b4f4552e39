/// A part of a long listing. It may be shorter than was asked for; only a nil ``next`` says that it is the last.
///
/// Pages have no useful order. What is added or changed during a listing may be left out of it, or come twice.
public struct Page<Element: Sendable>: Sendable {
    /// What is on this page.
    public let elements: [Element]
    /// Where the next page starts.
    public let next: PageCursor?

    /// Makes a page.
    public init(elements: [Element], next: PageCursor?) {
        self.elements = elements
        self.next = next
    }
}

/// A place in a listing. It holds in any process until the store's keys are replaced, and then gives
/// ``StoreError/Code/conflict``.
public struct PageCursor: Hashable, Sendable, LosslessStringConvertible {
    /// The cursor as text, to hand to a client. It may hold the last name on its page.
    public let description: String

    /// Takes back a ``description``.
    public init(_ description: String) { self.description = description }

    package static let malformed: StoreError = StoreError(
        .invalidInput, "The cursor is not from this listing. Pass the one of the page before, or none.")

    package static func check(limit: Int) throws {
        if limit < 1 { throw StoreError(.invalidInput, "A page's limit is \(limit). It must be at least 1.") }
    }
}

extension Page {
    /// A page of what was listed whole, for a store that has no pages of its own.
    package init(of all: [Element], after cursor: PageCursor?, limit: Int, name: (Element) -> String) throws {
        try PageCursor.check(limit: limit)
        let prefix: String = "after "
        guard cursor?.description.utf8.starts(with: prefix.utf8) != false else { throw PageCursor.malformed }
        let last: String? = cursor.map { String(decoding: $0.description.utf8.dropFirst(prefix.count), as: UTF8.self) }
        let rest: [(name: String, element: Element)] = all.map { (name($0), $0) }
            .filter { named in last.map { named.name > $0 } ?? true }.sorted { $0.name < $1.name }
        self.init(
            elements: rest.prefix(limit).map(\.element),
            next: rest.count > limit ? PageCursor(prefix + rest[limit - 1].name) : nil)
    }

    package func compactMap<Other>(_ transform: (Element) throws -> Other?) rethrows -> Page<Other> {
        Page<Other>(elements: try elements.compactMap(transform), next: next)
    }

    /// Visits every page of a listing.
    package static func forEach(
        _ fetch: (PageCursor?) async throws -> Page, visit: ([Element]) async throws -> Void
    ) async throws {
        var cursor: PageCursor?
        repeat {
            try Task.checkCancellation()
            let page: Page = try await fetch(cursor)
            try await Sweep.$isRunning.withValue(true) { try await visit(page.elements) }
            cursor = page.next
        } while cursor != nil
    }

    /// The whole listing.
    package static func all(_ fetch: (PageCursor?) async throws -> Page) async throws -> [Element] {
        try await startingOverAtRekey {
            var found: [Element] = []
            try await forEach(fetch) { found += $0 }
            return found
        }
    }
}

/// Tells a cache that the task is going through every record, and will not come back to this one.
package enum Sweep {
    @TaskLocal package static var isRunning: Bool = false
}

/// Runs work that goes through pages, and again if a rekey comes between two of them.
package func startingOverAtRekey<Value>(_ work: () async throws -> Value) async throws -> Value {
    while true {
        do { return try await work() } catch let error as StoreError where error == .rekeyedMeanwhile { continue }
    }
}

extension StoreError {
    package static let rekeyedMeanwhile: StoreError = StoreError(
        .conflict, "The store's keys were replaced while it was being listed. Start again.")
}
