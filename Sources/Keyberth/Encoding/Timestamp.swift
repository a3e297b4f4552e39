#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

/// Moments as servers and other programs write them.
package enum Timestamp {
    private static let months: [Substring] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ]

    /// Reads a count since 1970, ISO 8601 with or without a zone (which is then UTC), or any of HTTP's three forms.
    /// A moment before 2001 is how programs write "none".
    package static func date(_ text: String) -> Date? {
        guard text.utf8.count <= 64 else { return nil }
        let seconds: Double? = Double(text).map(scaled) ?? iso8601(text) ?? httpDate(text)
        return seconds.flatMap { $0 >= 1e9 && $0.isFinite ? Date(timeIntervalSince1970: $0) : nil }
    }

    /// Seconds, from a count that may be of milliseconds, microseconds or nanoseconds.
    private static func scaled(_ count: Double) -> Double {
        count / ([1, 1e3, 1e6].first { count / $0 < 1e12 } ?? 1e9)
    }

    private static func iso8601(_ text: String) -> Double? {
        var day: [Int] = numbers(in: text.prefix(10), between: "-")
        // .NET's invariant form starts with the month, and goes on like ISO 8601.
        if case let parts = numbers(in: text.prefix(10), between: "/"), parts.count == 3 {
            day = [parts[2], parts[0], parts[1]]
        }
        let time: Substring = text.dropFirst(11).prefix { $0.isNumber || $0 == ":" }
        guard day.count == 3, let local = seconds(year: day[0], month: day[1], day: day[2], time: time) else {
            return nil
        }
        let zone: Substring = text.dropFirst(11 + time.count).drop { $0.isNumber || "., ".contains($0) }
        if ["", "z", "utc", "gmt"].contains(zone.lowercased()) { return local }
        let digits: String = zone.dropFirst().prefix { $0.isNumber || $0 == ":" }.filter(\.isNumber)
        guard zone.first == "+" || zone.first == "-", [2, 4].contains(digits.count), let hours = Int(digits.prefix(2))
        else { return nil }
        let offset: Double = Double(hours * 3600 + (Int(digits.dropFirst(2)) ?? 0) * 60)
        return zone.first == "+" ? local - offset : local + offset
    }

    private static func httpDate(_ text: String) -> Double? {
        let words: [Substring] = text.lowercased().split { " ,-".contains($0) }
        let counts: [Int] = words.compactMap { Int($0) }
        guard counts.count == 2, let month = months.firstIndex(where: words.contains),
            let time = words.first(where: { $0.contains(":") })
        else { return nil }
        return seconds(
            year: counts[1] < 100 ? counts[1] + 2000 : counts[1], month: month + 1, day: counts[0], time: time)
    }

    private static func seconds(year: Int, month: Int, day: Int, time: Substring) -> Double? {
        let clock: [Int] = numbers(in: time, between: ":")
        guard (1...9999).contains(year), (1...12).contains(month), (1...31).contains(day), clock.count <= 3,
            clock.allSatisfy({ (0...60).contains($0) })
        else { return nil }
        // Counting years from March puts the leap day last.
        let years: Int = month > 2 ? year : year - 1
        let days: Int = years * 365 + years / 4 - years / 100 + years / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day
        return Double((days - 719_469) * 86_400 + zip(clock, [3600, 60, 1]).map(*).reduce(0, +))
    }

    private static func numbers(in text: Substring, between separator: Character) -> [Int] {
        text.split(separator: separator).map { Int($0) ?? -1 }
    }
}
