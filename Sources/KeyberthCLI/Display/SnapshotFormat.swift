import Keyberth

/// How a snapshot is printed for a widget in another language.
enum SnapshotFormat: String, CaseIterable {
    case json, waybar

    init(named name: String?) throws {
        guard let format = SnapshotFormat(rawValue: name?.lowercased() ?? "json") else {
            throw usageError("--format takes json or waybar.")
        }
        self = format
    }

    @Sendable func line(for outcome: ReadOutcome<WidgetSnapshot>) -> JSON {
        self == .json ? Self.json(outcome) : Self.waybar(outcome)
    }

    private static func json(_ outcome: ReadOutcome<WidgetSnapshot>) -> JSON {
        var members: [JSON.Member] = [JSON.Member("status", .string(WidgetStatus(of: outcome).description))]
        switch outcome {
        case .missing: break
        case .temporarilyUnavailable(let reason): members.append(JSON.Member("error", reason.error.json))
        case .value(let snapshot):
            let paths: [JSON.Member] = snapshot.attachments.sorted { $0.key < $1.key }
                .map { JSON.Member($0.key, $0.value.path.map(JSON.string) ?? .null) }
            members += (snapshot.envelope.members ?? []).map {
                $0.key == "attachments" ? JSON.Member($0.key, .object(paths)) : $0
            }
        }
        return .object(members)
    }

    private static func waybar(_ outcome: ReadOutcome<WidgetSnapshot>) -> JSON {
        let status: WidgetStatus = WidgetStatus(of: outcome)
        let content: JSON? = status == .current || status == .loading ? (try? outcome.get())?.json : nil
        let name: JSON = .string(status.description)
        let classes: [JSON] = (content?["class"].map { $0.elements ?? [$0] } ?? []).filter {
            $0.string?.isEmpty == false
        }
        return JSON([
            "text": markup(content?["title"]) ?? markup(content?["text"]) ?? .string(""),
            "tooltip": markup(content?["tooltip"]),
            // The status stays a class, so that a style sheet can still tell content that is loading.
            "class": classes.isEmpty ? name : .array(classes + [name]), "alt": markup(content?["alt"]) ?? name,
            "percentage": content?["percentage"]?.double.map { JSON(Int(min(max($0, 0), 100).rounded())) },
        ])
    }

    /// Waybar reads its text as Pango markup.
    private static func markup(_ value: JSON?) -> JSON? {
        guard let value, value != .null else { return nil }
        var escaped: String = ""
        for scalar in (value.string ?? value.text).unicodeScalars {
            switch scalar {
            case "&": escaped += "&amp;"
            case "<": escaped += "&lt;"
            case ">": escaped += "&gt;"
            case "\"": escaped += "&quot;"
            case "'": escaped += "&apos;"
            // A C string would end here.
            case "\0": escaped += "\u{FFFD}"
            default: escaped.unicodeScalars.append(scalar)
            }
        }
        return .string(escaped)
    }
}
