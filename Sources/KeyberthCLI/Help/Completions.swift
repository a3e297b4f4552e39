/// Shell completions.
enum Completions {
    static func script(for shell: String) throws -> String {
        switch shell.lowercased() {
        case "bash": return bash
        case "zsh": return zsh
        case "fish": return fish
        default: throw usageError("There are no completions for that shell. Choose bash, zsh or fish.")
        }
    }

    private static var valued: [Option] { (Option.global + Command.all.flatMap(\.options)).filter { $0.value != nil } }
    private static var firstWords: [String] { Set(Command.all.map { $0.words[0] }).sorted() }

    private static func followers(of word: String) -> [String] {
        Command.all.filter { $0.words[0] == word }.flatMap { $0.words.count > 1 ? [$0.words[1]] : $0.choices }
    }

    /// Sets `offer` from `typed` (the words so far), `previous` and `current`. Bash and zsh both run it.
    private static var choice: String {
        let global: String = Option.global.map(\.name).joined(separator: " ")
        let values: [String] = Set(valued.map { "        \($0.name)) offer='\($0.choices.joined(separator: " "))' ;;" })
            .sorted()
        let followed: [(String, [String])] =
            firstWords.map { ($0, followers(of: $0)) }
            + Command.all.filter { $0.words.count > 1 && !$0.choices.isEmpty }.map { ($0.name, $0.choices) }
        let words: [String] = followed.map { "            ' \($0)') offer='\($1.joined(separator: " "))' ;;" }
        let options: [String] = Command.all.filter { !$0.options.isEmpty }.map {
            "            ' \($0.name)'*) offer=\"$offer \($0.options.map(\.name).joined(separator: " "))\" ;;"
        }
        return """
                local word skip='' path_words='' offer=''
                for word in "${typed[@]}"; do
                    if [ -n "$skip" ]; then skip=''; continue; fi
                    case $word in
                        --) previous=--; break ;;
                        \(Set(valued.map(\.name)).sorted().joined(separator: "|"))) skip=1 ;;
                        -*) ;;
                        *) path_words="$path_words $word" ;;
                    esac
                done
                case $previous in
                    --) ;;
            \(values.joined(separator: "\n"))
                    *) if [[ $current == -*=* ]]; then
                        offer=''
                    elif [[ $current == -* ]]; then
                        offer='\(global)'
                        case $path_words in
            \(options.joined(separator: "\n"))
                        esac
                    else
                        case $path_words in
                        '') offer='\(firstWords.joined(separator: " "))' ;;
            \(words.joined(separator: "\n"))
                        esac
                    fi ;;
                esac
            """
    }

    /// `COMP_WORDS` is also split at `=`, `:` and `@`, so the words come from the line. Bash replaces only `$2`, the
    /// last such piece. A name never goes through `compgen -W`, which would expand it.
    private static var bash: String {
        """
        _keyberth() {
            local line=${COMP_LINE:0:COMP_POINT} all name
            IFS=$' \\t' read -a all <<<"${line:-${COMP_WORDS[*]:0:COMP_CWORD+1}}."
            local current=${all[-1]%.} previous=${all[-2]} typed=("${all[@]:1:${#all[@]}-2}")
        \(choice)
            mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")
            [ -z "$offer" ] || return 0
            local piece=${2-$current}
            local kept=${current%"${piece//\\\\/}"}
            while IFS= read -r name; do
                printf -v name %q "${name#"$kept"}"
                COMPREPLY+=("$name")
            done < <("${all[0]/#\\~/$HOME}" \(NameCompletion.request) "${typed[@]//[\\"\\']/}" "$current" 2>/dev/null </dev/null)
        }
        complete -o default -F _keyberth keyberth
        """
    }

    private static var zsh: String {
        """
        #compdef keyberth
            local current=${words[CURRENT]} previous=${words[CURRENT-1]}
            local -a names typed=("${(@)words[2,CURRENT-1]}")
        \(choice)
            if [[ -n $offer ]]; then compadd -- ${=offer}; return; fi
            names=(${(f)"$(${(Q)~words[1]} \(NameCompletion.request) "${(@Q)typed}" "${(Q)PREFIX}" 2>/dev/null </dev/null)"})
            if (( $#names )); then compadd -a names; else _files; fi
        """
    }

    /// The function fails if there are no names, so that paths are offered instead.
    private static let fishNames: String = """
        function __keyberth_names
            set -l words (commandline -opc)
            set -l current (commandline -ct | string unescape)
            command -q $words[1]; or return
            set -g __keyberth_names (command $words[1] \(NameCompletion.request) $words[2..] "$current" 2>/dev/null </dev/null)
            set -q __keyberth_names[1]
        end
        complete -c keyberth -f -n __keyberth_names -a '$__keyberth_names'
        """

    private static var fish: String {
        let isFirst: String = "not __fish_seen_subcommand_from \(firstWords.joined(separator: " "))"
        var lines: [String] = [fishNames] + Option.global.map { fish($0, when: "true") }
        lines.append("complete -c keyberth -f -n '\(isFirst)' -a '\(firstWords.joined(separator: " "))'")
        for command in Command.all {
            let seen: [String] = command.words.map { "__fish_seen_subcommand_from \($0)" }
            if let second = command.words.dropFirst().first {
                let isNext: String =
                    "\(seen[0]); and not __fish_seen_subcommand_from \(followers(of: command.words[0]).joined(separator: " "))"
                lines.append("complete -c keyberth -f -n '\(isNext)' -a \(second) -d \(quote(command.summary))")
            }
            if !command.choices.isEmpty {
                let condition: String = seen.joined(separator: "; and ")
                lines.append("complete -c keyberth -f -n '\(condition)' -a '\(command.choices.joined(separator: " "))'")
            }
            lines += command.options.map { fish($0, when: seen.joined(separator: "; and ")) }
        }
        return lines.joined(separator: "\n")
    }

    private static func fish(_ option: Option, when condition: String) -> String {
        let takesName: Bool = option.value.map(NameCompletion.placeholders.keys.contains) == true
        // After `--option=`, fish puts that before each offer itself.
        let names: String = #"(__keyberth_names; string replace -r -- "^--[^=]*=" "" $__keyberth_names)"#
        let offer: String = takesName ? names : option.choices.joined(separator: " ")
        let value: String = option.value == nil ? "" : offer.isEmpty ? " -r" : " -x -a '\(offer)'"
        return "complete -c keyberth -n '\(condition)' -l \(option.name.dropFirst(2))\(value) -d \(quote(option.help))"
    }

    private static func quote(_ text: String) -> String {
        "'\(text.map { $0 == "'" || $0 == "\\" ? "\\\($0)" : String($0) }.joined())'"
    }
}
