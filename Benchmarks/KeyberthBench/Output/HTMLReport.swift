#if Vault && SecretService && Postgres
/// The results as one page that needs no script, font or image from anywhere.
struct HTMLReport {
    private static let style: String = """
        body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 72em; margin: 2em auto; padding: 0 1em }
        h2 { margin: 2em 0 .4em; font-size: 1.15em } p.note { color: #566070; margin: .2em 0 } svg { max-width: 100%; height: auto }
        .advice { display: grid; grid-template-columns: repeat(auto-fit, minmax(22em, 1fr)); gap: .8em }
        .advice div { background: #f1f5f9; border-radius: 6px; padding: .7em 1em } .advice b { display: block } .wide { overflow-x: auto }
        table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .92em }
        td, th { padding: .2em .7em; border-bottom: 1px solid #dfe4ea; text-align: left; white-space: nowrap } .figure { text-align: right }
        .no { background: #fde8e4; color: #8f2410 } .part { background: #fdf3d7 } .yes { background: #e3f4e6 }
        """

    let report: Report

    var page: String {
        let advice: String = report.advice.map { "<div><b>\(escaped($0.situation))</b>\(escaped($0.text))</div>" }
            .joined()
        let notes: [String] =
            ["\(report.machine). Values of 1 KiB unless stated."] + report.cautions
            + report.skipped.map { "Not measured: \($0.backend). \($0.reason)" }
        let usual: [(String, Latencies)] = report.subjects.flatMap { subject in
            [Measurement.Operation.read, .write].compactMap { operation in
                report.usual(operation, of: subject).map { ("\(subject), \(operation)", $0.latencies) }
            }
        }
        var sections: [String] = advice.isEmpty ? [] : ["<h2>What to choose</h2><div class=\"advice\">\(advice)</div>"]
        if !usual.isEmpty {
            sections.append(Self.lay(report.availability))
            sections.append(
                Self.section(
                    "Latency while unlocked",
                    note:
                        "Each box runs from p10 to p90 with a mark at the median, and its line from the fastest call to p99.",
                    Charts.distributions(usual)))
        }
        if !report.ratios.isEmpty {
            sections.append(
                Self.section(
                    "Against baselines",
                    note: "Our median divided by the baseline's: shorter is better. The mark is the target.",
                    Charts.ratios(report.ratios)))
        }
        if !report.timelines.isEmpty {
            let note: String =
                "Each dot is a call, and each cross a refusal. The store is locked, or being locked or unlocked, in the grey spans."
            sections.append(
                Self.section("Across lock and unlock", note: note, report.timelines.map(Charts.timeline).joined()))
        }
        return """
            <!doctype html>
            <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
            <title>Keyberth benchmark</title><style>\(Self.style)</style></head><body>
            <h1>Keyberth benchmark\(report.isQuick ? " (quick)" : "")</h1>
            \(notes.map { "<p class=\"note\">\(escaped($0))</p>" }.joined())
            \((sections + report.tables.map(Self.lay)).joined(separator: "\n"))
            </body></html>

            """
    }

    private static func section(_ title: String, note: String, _ body: String) -> String {
        "<h2>\(escaped(title))</h2><p class=\"note\">\(escaped(note))</p>\n\(body)"
    }

    private static func lay(_ table: Table) -> String {
        func row(_ cells: [String], tag: String) -> String {
            let laid: [String] = cells.enumerated().map { column, cell in
                let isBad: Bool = cell.hasPrefix(Table.refused) || cell == Table.missed
                let isState: Bool = table.labelColumns == cells.count && tag == "td"
                let tone: String =
                    isBad ? "no" : isState && cell == "read, write" ? "yes" : isState && cell == "write" ? "part" : ""
                return
                    "<\(tag) class=\"\(column < table.labelColumns ? "" : "figure ")\(tone)\">\(escaped(cell))</\(tag)>"
            }
            return "<tr>\(laid.joined())</tr>"
        }
        let rows: String = row(table.header, tag: "th") + table.rows.map { row($0, tag: "td") }.joined()
        return "<h2>\(escaped(table.title))</h2><div class=\"wide\"><table>\(rows)</table></div>"
    }
}

func escaped(_ text: String) -> String {
    let entities: [Unicode.Scalar: String] = ["&": "&amp;", "<": "&lt;", ">": "&gt;", "\"": "&quot;", "'": "&#39;"]
    return text.unicodeScalars.map { entities[$0] ?? String($0) }.joined()
}
#endif
