import Keyberth
import KeyberthSystem
import Testing

@Suite struct KilledKeyChangeTests {
    @Test func addingAndRemovingLeaveAVaultThatOpens() async throws {
        let machine = try await Machine(key: "file")
        let kept = try await machine.fill().addRecoveryCode()
        for work in ["add", "remove"] {
            var (moment, outcomes) = (0, Set<Int>())
            var isDone = false
            while !isDone {
                moment += 1
                let doomed = try await machine.open().addRecoveryCode().slot.id
                let before = try await machine.open().keySlots().count
                isDone = try await machine.run(work, doomed, dyingAt: moment) != nil
                if !isDone { outcomes.insert(try await machine.open().keySlots().count - before) }
                #expect(try await machine.answers() == Machine.contents)
            }
            // Some kills came before the change, and some after it.
            #expect(outcomes == [0, work == "add" ? 1 : -1])
        }
        try await machine.open().recover(with: kept.code)
        #expect(try await machine.answers() == Machine.contents)
    }

    @Test func theFirstCodesRekeyIsFinishedByAnotherTry() async throws {
        var moment = 0
        while true {
            moment += 1
            let machine = try await Machine(key: "file")
            try await machine.fill()
            guard try await machine.run("add", dyingAt: moment) == nil else { break }
            #expect(try await machine.answers() == Machine.contents, "at moment \(moment)")
            let code = try await machine.open().addRecoveryCode().code
            try Folder.remove(machine.sandbox.keyFolder)
            try await machine.open().recover(with: code)
            #expect(try await machine.answers() == Machine.contents, "at moment \(moment)")
        }
        #expect(moment > 6)
    }

    @Test(arguments: ["file", "tpm"]) func recoveringLeavesAVaultThatTheOldOrTheNewKeyOpens(_ key: String) async throws
    {
        let original = try await Machine(key: "file")
        let code = try #require(try await original.fill().addRecoveryCode().code.revealText())
        var outcomes: Set<String> = []
        for moment in 1... {
            let machine = try await Machine(key: key)
            try await machine.copy(from: original, withKeys: false)
            guard try await machine.run("recover", code, dyingAt: moment) == nil else { break }
            if try await machine.answers() == Machine.contents {
                outcomes.insert("new")
            } else {
                let old = try await Machine(key: "file")
                try await old.copy(from: original, withKeys: true)
                try Folder.remove(old.sandbox.dataFolder)
                try await old.copy(from: machine, withKeys: false)
                #expect(try await old.answers() == Machine.contents, "at moment \(moment)")
                outcomes.insert("old")
            }
            try await machine.open().recover(with: Secret(code))
            #expect(try await machine.answers() == Machine.contents, "at moment \(moment)")
        }
        #expect(outcomes == ["old", "new"])
    }

    @Test(arguments: [("file", "tpm"), ("tpm", "file")])
    func aMoveOntoOrOffTheTPMIsFinishedByAnotherRun(from old: String, to new: String) async throws {
        var moment = 0
        while true {
            moment += 1
            let machine = try await Machine(key: old, hasTPM: true)
            try await machine.fill()
            guard try await machine.run("migrate", new, dyingAt: moment) == nil else { break }
            try machine.use(try await machine.open().keySlots()[0].source)
            #expect(try await machine.answers() == Machine.contents, "at moment \(moment)")
            try machine.use(old)
            #expect(try await machine.run("migrate", new, dyingAt: 0) != nil)
            try machine.use(new)
            #expect(try await machine.answers() == Machine.contents, "at moment \(moment)")
        }
        #expect(moment > 6)
    }
}
