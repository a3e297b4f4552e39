import Testing

@testable import Keyberth

@Suite struct ShellWordTests {
    @Test(arguments: [
        ("/home/ada/a.json", "/home/ada/a.json"), ("my data", "'my data'"), ("ada's", #"'ada'\''s'"#),
        ("a'\u{301}", "'a'\\''\u{301}'"), ("\u{D4E};", "'\u{D4E};'"),
    ])
    func aPathStaysOneWord(_ path: String, _ word: String) { #expect(Text.shellWord(path) == word) }
}
