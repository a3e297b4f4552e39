#if Vault && SecretService && Postgres
extension Report {
    var ratioTable: Table {
        let rows: [[String]] = ratios.map { ratio in
            Self.cells(of: ratio) + [
                ratio.target.map { "\($0)" } ?? "-", ratio.isMet ? "met" : Table.missed,
                ratio.commits.map { decimal($0, places: ratio.calls == 1 ? 0 : 2) } ?? "",
            ]
        }
        return Table(
            title: "Against baselines: median latency, and durable commits for each call",
            header: ["name", "baseline", "items", "ours", "theirs", "ratio", "target", "", "commits"], rows: rows,
            labelColumns: 2)
    }

    var peerTable: Table {
        Table(
            title: "Beside Redis (appendfsync always, on loopback), and swtpm beside a passphrase: median latency",
            header: ["name", "calls", "items", "ours", "theirs", "ratio"], rows: peers.map(Self.cells), labelColumns: 2)
    }

    private static func cells(of ratio: Ratio) -> [String] {
        [
            ratio.name, ratio.baselineName,
            grouped(ratio.items) + (ratio.snapshots.map { " + \(grouped($0))" } ?? ""),
            duration(ratio.ours.median), duration(ratio.baseline.median), decimal(ratio.value, places: 2),
        ]
    }
}
#endif
