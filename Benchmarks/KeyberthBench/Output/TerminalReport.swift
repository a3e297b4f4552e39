#if Vault && SecretService && Postgres
import Keyberth

/// The results as plain text, ending in the advice.
struct TerminalReport {
    let report: Report

    var text: String {
        let skipped: [String] = report.skipped.map {
            let reason: String = $0.reason.split(whereSeparator: \.isNewline).joined(separator: " ")
            return Text.wrap("Not measured: \($0.backend). \(Text.printable(reason))", indent: 0)
        }
        let advice: [String] = report.advice.map { "  " + Text.wrap("\($0.situation). \($0.text)", indent: 4) }
        let heading: String =
            "Keyberth benchmark\(report.isQuick ? " (quick)" : ""), with values of 1 KiB unless stated\n\(report.machine)"
        let parts: [String] = [heading] + report.tables.map(Self.lay) + skipped + report.cautions
        let ending: [String] = advice.isEmpty ? [] : [(["What to choose"] + advice).joined(separator: "\n")]
        return (parts + ending).joined(separator: "\n\n")
    }

    private static func lay(_ table: Table) -> String {
        let all: [[String]] = [table.header] + table.rows
        let widths: [Int] = table.header.indices.map { column in all.map { $0[column].count }.max() ?? 0 }
        let lines: [String] = all.map { row in
            let cells: [String] = row.enumerated().map { column, cell in
                let padding: String = String(repeating: " ", count: widths[column] - cell.count)
                return column < table.labelColumns ? cell + padding : padding + cell
            }
            return "  " + String(cells.joined(separator: "  ").reversed().drop { $0 == " " }.reversed())
        }
        return ([table.title] + lines).joined(separator: "\n")
    }
}
#endif
