import Foundation
import Keyberth
import Testing

@testable import KeyberthSealing

@Suite struct RecoveryCodeTests {
    private let code = RecoveryCode()
    private var text: String { code.text.revealText() ?? "" }

    @Test func itIsEightGroupsOfCharactersThatLookUnlike() {
        #expect(text.wholeMatch(of: /([0-9A-HJKMNP-TV-Z]{4}-){7}[0-9A-HJKMNP-TV-Z]{4}/) != nil)
        #expect(RecoveryCode().text != code.text)
    }

    @Test func caseSpacingAndLookAlikesAreForgiven() throws {
        let forms = [
            text.lowercased(), text.replacing("-", with: ""), " \(text.replacing("-", with: "  "))\r\n",
            text.replacing("-", with: "\n"), text.replacing("-", with: "\u{2013}"), text.replacing("-", with: "\u{A0}"),
            "\u{FEFF}" + text, text.replacing("0", with: "O").replacing("1", with: "l"), text.replacing("1", with: "I"),
        ]
        for form in forms { #expect(try RecoveryCode(typed: Secret(form)).privateKey == code.privateKey) }
        let utf16 = try #require(text.data(using: .utf16))
        #expect(try RecoveryCode(typed: Secret(bytes: utf16)).privateKey == code.privateKey)
    }

    @Test func aWrongCharacterIsFoundInItsGroup() async {
        for (index, character) in text.enumerated() where character != "-" {
            var typed = Array(text)
            typed[index] = character == "X" ? "Y" : "X"
            let error = await expectError(.invalidInput, saying: "group \(index / 5 + 1) of 8") {
                _ = try RecoveryCode(typed: Secret(String(typed)))
            }
            #expect(error?.message.contains(String(typed.prefix(9))) == false)
        }
    }

    @Test func otherMistakesAreTypingMistakesToo() async {
        let groups = text.split(separator: "-")
        let faults = [
            "": "0 characters", String(text.dropLast()): "31 characters", text + "A": "33 characters",
            "U" + text.dropFirst(): "character 1", groups.reversed().joined(): "checksum",
        ]
        for (typed, words) in faults {
            await expectError(.invalidInput, saying: words) { _ = try RecoveryCode(typed: Secret(typed)) }
        }
    }
}
