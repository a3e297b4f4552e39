import Foundation
import Keyberth
import Testing

@testable import KeyberthSealing

@Suite struct VaultKeyMemoryTests {
    @Test(arguments: [Vault.Key.file, .passphrase])
    func keysAreInLockedUndumpedMemoryUntilTheLock(_ key: Vault.Key) async throws {
        let vault = try await Vault(key)
        defer { withExtendedLifetime(vault) {} }
        let stores = try await vault.open()
        try await stores.lockAll()
        try await stores.unlock(UnlockRequest(passphrase: Vault.passphrase, reach: .thisProcess))
        let keeper = try #require(stores.storage.store as? SealedStore).keeper
        let keyset = try #require(try await keeper.keyset())
        let details = SecretDetails(protection: .whenUnlocked, thisDeviceOnly: true)
        let classKey = try #require(try await keeper.key(for: details, in: keyset).get()?.revealBytes())
        for bytes in [classKey, keyset.detailsKey.revealBytes(), keyset.indexKey.revealBytes()] {
            #expect(try protectedMemoryHolds(bytes))
        }
        try await stores.lock()
        #expect(try !protectedMemoryHolds(classKey))
    }

    private func protectedMemoryHolds(_ bytes: [UInt8]) throws -> Bool {
        // AddressSanitizer makes mlock do nothing.
        let wanted: Set<Substring> = dlsym(nil, "__asan_init") == nil ? ["dd", "lo"] : ["dd"]
        let map = try FileHandle(forReadingAtPath: "/proc/self/smaps")?.readToEnd() ?? Data()
        // Read through the kernel, because libsecret may unmap its own locked pages meanwhile for another test.
        let memory = try #require(FileHandle(forReadingAtPath: "/proc/self/mem"))
        defer { withExtendedLifetime(memory) {} }
        var range: [Int] = []
        for words in String(decoding: map, as: UTF8.self).split(separator: "\n").map({ $0.split(separator: " ") }) {
            if !words[0].hasSuffix(":") { range = words[0].split(separator: "-").compactMap { Int($0, radix: 16) } }
            guard words[0] == "VmFlags:", wanted.union(["wr"]).isSubset(of: words), range.count == 2,
                range[1] - range[0] < 16 << 20
            else { continue }
            var copy = [UInt8](repeating: 0, count: range[1] - range[0])
            let count = pread(memory.fileDescriptor, &copy, range[1] - range[0], range[0])
            if Data(copy.prefix(max(0, count))).range(of: Data(bytes)) != nil { return true }
        }
        return false
    }
}
