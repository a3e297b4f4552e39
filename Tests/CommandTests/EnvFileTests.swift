import Foundation
import Keyberth
import Testing

@Suite struct EnvFileTests {
    private func values(_ bytes: some Sequence<UInt8>) throws -> [String: String] {
        try EnvFile(Array(bytes)).unambiguousAssignments().reduce(into: [:]) { $0[$1.name] = $1.value.revealText() }
    }

    @Test(arguments: [
        ("A=1", "1"), ("  export\tA = two words \t", "two words"), ("A=", ""), ("A= # none", ""), ("A=''", ""),
        ("A=x # note", "x"), ("A=x#y", "x#y"), ("A=#fff", "#fff"), ("A=YQ==", "YQ=="), ("A=it's", "it's"),
        (#"A={"k": "v"}"#, #"{"k": "v"}"#), ("A=host=db user=ada", "host=db user=ada"), (#"A=C:\new"#, #"C:\new"#),
        (#"A=" x # y " # "note""#, " x # y "), (#"A="a\nb\t\"c\" \\ \$d""#, "a\nb\t\"c\" \\ $d"),
        (#"A="\d+""#, #"\d+"#), (#"A='a\n"b"'"#, #"a\n"b""#), (#"A='C:\dir\'"#, #"C:\dir\"#),
        (#"A='it'\''s'"#, "it's"), (#"A='it'"'"'s'"#, "it's"), (#"A='it\'s'"#, "it's"),
        ("A=\"one \n\n# two\nB=3\"", "one \n\n# two\nB=3"), ("A='one\r\ntwo\r\n'\r\n", "one\ntwo\n"),
        ("A=$(id) ${B} $C", "$(id) ${B} $C"), ("A=grüße", "grüße"), ("A=1\nexport A\nA='1'", "1"),
        ("#!/bin/sh\n\n # A=0\n\u{FEFF}A=1", "1"),
    ])
    func aValueIsReadAsItIsMeant(_ text: String, _ value: String) throws {
        #expect(try values(text.utf8) == ["A": value])
    }

    @Test(arguments: ["\n", "\r\n", "\r"], [String.Encoding.utf8, .utf16LittleEndian, .utf16BigEndian])
    func encodingsAndLineEndingsMakeNoDifference(_ ending: String, _ encoding: String.Encoding) throws {
        for mark in ["", "\u{FEFF}"] {
            let text = mark + ["# keys", "A=é", "b.c-d='1", "2'", "export=3", ""].joined(separator: ending)
            let bytes = try #require(text.data(using: encoding))
            #expect(try values(bytes) == ["A": "é", "b.c-d": "1\n2", "export": "3"])
            #expect(try EnvFile(Array(bytes)).assignments.map(\.line) == [2, 3, 5])
        }
    }

    @Test(arguments: [
        "hunter2", "B: hunter2", "=hunter2", "export hunter2", "B C=hunter2", "B=\"hunter2", "B='hunter2' x",
        "B=\"hunter2\"x\"", "B=`hunter2`", "B=$'hunter2'", "B=“hunter2”", "B=hunter2\\", "B= #hunter2", "B=hunter2 C=1",
        "export B=hunter2 c=1", "export B=hunter2;", "B=hunter2\u{A0}", #"B="C:\hunter2\new""#, "B=hunter2\0",
        "B=-----BEGIN KEY-----\nhunter2=\n-----END KEY-----", "B=\"\"\"hunter2\"\"\"", #"B={"k": "hunter2 #1"}"#,
    ])
    func aDoubtfulLineIsNamedByItsNumberAndReadingGoesOn(_ line: String) throws {
        let file = try EnvFile(Array("A=1\n\(line)\nZ=\"26\"\n".utf8))
        #expect(file.faults.map(\.line) == [2] && file.assignments.map(\.name) == ["A", "Z"])
        let error = try #require(throws: StoreError.self) { try file.unambiguousAssignments() }
        #expect(error.message.hasPrefix("Line 2 ") && !error.message.contains("hunter2"))
    }

    @Test func theEndOfWrappedBase64IsNoName() throws {
        let first = "A=" + String(repeating: "Qk+9", count: 16)
        for end in ["hunter2abc==", "Hunter2abcd="] {
            let file = try EnvFile(Array("\(first)\n\(end)\n".utf8))
            #expect(file.faults.map(\.line) == [2] && file.faults[0].literal == nil)
        }
        #expect(try values("\(first)\nAPI_KEY=\nSECRETS=\nsecrets=".utf8).count == 4)
    }

    @Test(arguments: [
        "q83vEjRWeJq83vEjRWeJq83vEjRWeJq83vEjRWeJq8w=", "q83vEjRW-Jq83vEjRWeJq83_EjRWeJq83vEjRWeJq8w=",
        "q83vejrwejq83vejrwejqw==",
    ])
    func aKeyByItselfIsNoName(_ key: String) throws {
        for (before, line) in [("", 1), ("KEY=\n", 2)] {
            let file = try EnvFile(Array("\(before)\(key)\n".utf8))
            #expect(file.faults.map(\.line) == [line] && file.faults[0].literal == nil)
        }
        #expect(
            try values(
                "googleServiceAccountKeyFile=\nTF_VAR_db_password_prod=\nREACT_APP_firebaseAppId=\n\(key.prefix(20))=''"
                    .utf8
            ).count
                == 4)
    }

    @Test func aFaultKeepsWhatItsLineSays() throws {
        let literal = try EnvFile(Array("B = 'x'y ".utf8)).faults.first?.literal
        #expect(literal?.name == "B" && literal?.value == Secret("'x'y"))
    }

    @Test func aNameWithTwoValuesIsRefused() throws {
        let error = try #require(throws: StoreError.self) { try values("A=1\nB=2\nA=3".utf8) }
        #expect(error.message.hasPrefix("Line 3 gives the name of line 1 another value"))
    }

    @Test func onlyValuesMustBeUTF8() throws {
        #expect(try values(Array("# caf".utf8) + [0xE9] + "\nA=1".utf8) == ["A": "1"])
        #expect(try EnvFile(Array("A=caf".utf8) + [0xE9]).faults.map(\.line) == [1])
        #expect(throws: StoreError.self) { try EnvFile([0xFF, 0xFE, 0x41]) }
    }

    @Test func whatOtherReadersWouldExpandIsMarked() throws {
        let file = try EnvFile(Array("A=$B\nB=\"${C}\"\nC='$D'\nD=\"\\$E\"\nE=5$\nF=$(id)".utf8))
        #expect(file.assignments.filter(\.looksExpandable).map(\.name) == ["A", "B", "F"])
    }
}
