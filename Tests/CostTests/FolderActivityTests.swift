import KeyberthHarness
import KeyberthSystem
import Testing

@Suite struct FolderActivityTests {
    @Test func everyChangeMovesTheMarkAtOnce() async throws {
        let home = try TemporaryHome()
        let (parent, folder) = ("\(home.path)/a", "\(home.path)/a/b")
        let file = try OpenFile.updating("\(folder)/file")
        let activity = FolderActivity(folder)
        let changes: [() throws -> Void] = [
            { try file.write(words: [1], from: 0) },
            { try AtomicFile.write([], to: "\(folder)/other", underLock: false) },
            { try Folder.move(parent, to: "\(parent).old") }, { try Folder.make(folder) },
            { try OpenFile.updating("\(folder)/file").write([1]) }, { try Folder.remove(folder) },
        ]
        for change in changes {
            // The mark also moves every 50 ms, so this starts just after it has, and has stood still.
            let first = try await poll(for: "the watch") { (0..<300).compactMap { _ in activity.mark() }.last }
            let before = try await poll(for: "a quiet moment") {
                activity.mark().flatMap { $0 != first && activity.mark() == $0 ? $0 : nil }
            }
            try change()
            #expect(activity.mark() != before)
        }
    }
}
