#if Vault && SecretService && Postgres
import Glibc

/// Charts as inline SVG.
enum Charts {
    private static let width: Int = 900
    private static let colors: [String] = ["#1f6fb5", "#2c8a4b", "#c4620f"]
    /// Times are drawn on a logarithmic scale from 100 ns to 1 s.
    private static let decades: [(nanoseconds: Int, label: String)] = [
        (1000, "1 µs"), (10_000, "10 µs"), (100_000, "100 µs"), (1_000_000, "1 ms"), (10_000_000, "10 ms"),
        (100_000_000, "100 ms"),
    ]

    static func distributions(_ rows: [(String, Latencies)]) -> String {
        let bottom: Int = rows.count * 26 + 8
        func x(_ nanoseconds: Int) -> Int { 200 + Int(share(nanoseconds) * 620) }
        var marks: [String] = decades.flatMap {
            [
                line(x($0.nanoseconds), 0, x($0.nanoseconds), bottom),
                text($0.label, x($0.nanoseconds), bottom + 16, "middle"),
            ]
        }
        for (index, (label, latencies)) in rows.enumerated() {
            let y: Int = 17 + index * 26
            let color: String = colors[label.hasSuffix("read") ? 0 : 2]
            let (low, high): (Int, Int) = (x(latencies.percentile(10)), x(latencies.percentile(90)))
            marks += [
                text(label, 190, y + 4, "end"),
                line(x(latencies.percentile(0)), y, x(latencies.percentile(99)), y, color),
                box(low - 1, y - 7, high - low + 3, 14, color),
                line(x(latencies.median), y - 10, x(latencies.median), y + 10, "#1c2430"),
                text(duration(latencies.median), width - 4, y + 4, "end"),
            ]
        }
        return image("Latency distributions", height: bottom + 24, marks)
    }

    static func ratios(_ ratios: [Ratio]) -> String {
        let bottom: Int = ratios.count * 26 + 8
        // One row that misses by far must not flatten the others, so a bar stops at twice the highest target.
        let highest: Double = max(1, ratios.compactMap(\.target).max() ?? 1)
        let largest: Double = min(2 * highest, max(highest, ratios.map(\.value).max() ?? 1)).rounded(.up)
        func x(_ value: Double) -> Int { 260 + Int(min(value, largest) / largest * 390) }
        var marks: [String] = [line(x(1), 0, x(1), bottom), text("the baseline", x(1), bottom + 16, "middle")]
        for (index, ratio) in ratios.enumerated() {
            let y: Int = 17 + index * 26
            let target: Double = ratio.target ?? 1
            let verdict: String =
                "\(decimal(ratio.value, places: 2)) (\(ratio.isMet ? "target" : "misses") \(target))"
            marks += [
                text(ratio.name, 250, y + 4, "end"),
                box(260, y - 8, max(1, x(ratio.value) - 260), 16, colors[ratio.isMet ? 0 : 2]),
                line(x(target), y - 11, x(target), y + 11, "#1c2430"), text(verdict, 665, y + 4, "start"),
                text("\(duration(ratio.ours.median))", width - 4, y + 4, "end"),
            ]
        }
        return image("Latency as a share of each baseline's", height: bottom + 24, marks)
    }

    static func timeline(_ timeline: Timeline) -> String {
        func x(_ time: Int) -> Int { 60 + time * (width - 70) / max(1, timeline.length) }
        func y(_ nanoseconds: Int) -> Int { 190 - Int(share(nanoseconds) * 160) }
        var marks: [String] = timeline.lockedSpans.map {
            box(x($0.lowerBound), 30, x($0.upperBound) - x($0.lowerBound), 160, "#eceff3")
        }
        marks += decades.flatMap {
            [
                line(60, y($0.nanoseconds), width - 10, y($0.nanoseconds)),
                text($0.label, 54, y($0.nanoseconds) + 4, "end"),
            ]
        }
        marks += [
            text("\(timeline.subject)", 60, 20, "start"), text("0", 60, 206, "middle"),
            text(duration(timeline.length), width - 10, 206, "end"),
        ]
        for (series, name) in Timeline.series.enumerated() {
            let strokes: [String] = timeline.calls.filter { $0.series == series }.map {
                "M\(x($0.start)) \(y($0.timing.nanoseconds))"
                    + ($0.timing.isRefusal ? "m-2-2l4 4m0-4l-4 4" : "m-1 0a1 1 0 1 0 0-.1")
            }
            marks += [
                "<path d=\"\(strokes.joined())\" fill=\"none\" stroke=\"\(colors[series])\"/>",
                box(520 + series * 125, 11, 10, 10, colors[series]), text(name, 535 + series * 125, 20, "start"),
            ]
        }
        return image("Calls on \(timeline.subject) while the lock flips", height: 214, marks)
    }

    private static func share(_ nanoseconds: Int) -> Double {
        min(1, max(0, (log10(Double(max(1, nanoseconds))) - 2) / 7))
    }

    private static func image(_ title: String, height: Int, _ marks: [String]) -> String {
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"\(width)\" height=\"\(height)\" viewBox=\"0 0 \(width) \(height)\" role=\"img\" "
            + "font-family=\"system-ui, sans-serif\" font-size=\"13\"><title>\(escaped(title))</title>\(box(0, 0, width, height, "#fff"))\(marks.joined())</svg>\n"
    }

    private static func line(_ x1: Int, _ y1: Int, _ x2: Int, _ y2: Int, _ color: String = "#d5dae1") -> String {
        "<path d=\"M\(x1) \(y1)L\(x2) \(y2)\" stroke=\"\(color)\" stroke-width=\"1.5\"/>"
    }

    private static func box(_ x: Int, _ y: Int, _ width: Int, _ height: Int, _ color: String) -> String {
        "<rect x=\"\(x)\" y=\"\(y)\" width=\"\(width)\" height=\"\(height)\" fill=\"\(color)\"/>"
    }

    private static func text(_ words: String, _ x: Int, _ y: Int, _ anchor: String) -> String {
        "<text x=\"\(x)\" y=\"\(y)\" text-anchor=\"\(anchor)\" fill=\"#1c2430\">\(escaped(words))</text>"
    }
}
#endif
