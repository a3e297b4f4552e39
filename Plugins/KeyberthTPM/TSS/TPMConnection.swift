#if Sodium
import Keyberth
import KeyberthPluginKit

/// An open TPM, which flushes what it has loaded when it is freed. Every call blocks, and may do so for good.
final class TPMConnection {
    typealias Handle = LibTSS.Handle

    private static let none: Handle = 0xFFF
    private static let emptyPassword: Handle = 0xFF
    private static let owner: Handle = 0x101
    private static let encryptsCommand: UInt8 = 0x20
    private static let encryptsResponse: UInt8 = 0x40

    private let tss: LibTSS
    private var transport: LibTSS.Pointer?
    private var context: LibTSS.Pointer?
    private var loaded: [Handle] = []
    private let empty: TSSStructure = TSSStructure()

    init(to address: TPMAddress) throws {
        try address.check()
        tss = try LibTSS.shared()
        let code: UInt32 = tss.openTransport(address.tcti, &transport)
        // Input and output errors are 8 and 10. The others mean a transport that is unknown, or bad settings.
        guard code == 0 else { throw [8, 10].contains(code & 0xFFFF) ? address.obstacle : address.notATCTI }
        guard tss.initialize(&context, transport, nil) == 0 else { throw address.obstacle }
    }

    deinit {
        for handle in loaded.reversed() { _ = tss.flush(context, handle) }
        if context != nil { tss.finalize(&context) }
        if transport != nil { tss.closeTransport(&transport) }
    }

    func createPrimary(_ template: [UInt8]) throws -> Handle {
        let template: TSSStructure = try TSSStructure(Secret(bytes: template), as: tss.readPublic)
        defer { withExtendedLifetime(template) {} }
        return try loading("CreatePrimary") {
            tss.createPrimary(
                context, Self.owner, Self.emptyPassword, Self.none, Self.none, empty.pointer, template.pointer,
                empty.pointer, empty.pointer, $0, nil, nil, nil, nil)
        }
    }

    func name(of handle: Handle) throws -> [UInt8] {
        var name: LibTSS.Pointer?
        try check("ReadPublic", tss.name(context, handle, &name))
        return tss.takeBuffer(name).revealBytes()
    }

    /// An HMAC session with SHA-256 and AES-128-CFB.
    func startSession(saltedTo key: Handle) throws -> Handle {
        let cipher: TSSStructure = try TSSStructure(Secret(bytes: [0, 0x06, 0, 128, 0, 0x43]), as: tss.readCipher)
        defer { withExtendedLifetime(cipher) {} }
        return try loading("StartAuthSession") {
            tss.startSession(context, key, Self.none, Self.none, Self.none, Self.none, nil, 0, cipher.pointer, 0x0B, $0)
        }
    }

    /// Returns the object's public and private parts. `data` and `pin` have at most 32 bytes each.
    func create(_ template: [UInt8], holding data: Secret, pin: Secret, under parent: Handle, in session: Handle) throws
        -> ([UInt8], [UInt8])
    {
        let wire: Secret = Secret(unsafeUninitializedCount: 6 + pin.count + data.count, isKey: true) { wire in
            wire.copyBytes(from: [0, UInt8(wire.count - 2), 0, UInt8(pin.count)])
            pin.withUnsafeBytes(UnsafeMutableRawBufferPointer(rebasing: wire[4...]).copyMemory)
            (wire[4 + pin.count], wire[5 + pin.count]) = (0, UInt8(data.count))
            data.withUnsafeBytes(UnsafeMutableRawBufferPointer(rebasing: wire[(6 + pin.count)...]).copyMemory)
        }
        let sensitive: TSSStructure = try TSSStructure(wire, as: tss.readSensitive)
        let template: TSSStructure = try TSSStructure(Secret(bytes: template), as: tss.readPublic)
        defer { withExtendedLifetime((sensitive, template)) {} }
        var (publicPart, privatePart): (LibTSS.Pointer?, LibTSS.Pointer?) = (nil, nil)
        try set(Self.encryptsCommand, of: session)
        try check(
            "Create",
            tss.create(
                context, parent, session, Self.none, Self.none, sensitive.pointer, template.pointer, empty.pointer,
                empty.pointer, &privatePart, &publicPart, nil, nil, nil))
        return (tss.take(publicPart, as: tss.writePublic), tss.take(privatePart, as: tss.writePrivate))
    }

    func load(_ object: SealedObject, under parent: Handle, in session: Handle) throws -> Handle {
        let publicPart: TSSStructure = try TSSStructure(Secret(bytes: object.publicPart), as: tss.readPublic)
        let privatePart: TSSStructure = try TSSStructure(Secret(bytes: object.privatePart), as: tss.readPrivate)
        defer { withExtendedLifetime((publicPart, privatePart)) {} }
        try set(0, of: session)
        return try loading("Load") {
            tss.load(context, parent, session, Self.none, Self.none, privatePart.pointer, publicPart.pointer, $0)
        }
    }

    func unseal(_ object: Handle, pin: Secret, in session: Handle) throws -> Secret {
        let authorization: TSSStructure = TSSStructure(buffer: pin)
        defer {
            withExtendedLifetime(authorization) {}
            _ = tss.setAuthorization(context, object, empty.pointer)
        }
        try check("Unseal", tss.setAuthorization(context, object, authorization.pointer))
        try set(Self.encryptsResponse, of: session)
        var data: LibTSS.Pointer?
        try check("Unseal", tss.unseal(context, object, session, Self.none, Self.none, &data))
        return tss.takeBuffer(data)
    }

    /// Flushes every loaded object and session that is not ours. A resource manager shows nobody else's.
    func flushLeftovers() {
        for handle in loaded.reversed() { _ = tss.flush(context, handle) }
        loaded = []
        for first: UInt32 in [0x8000_0000, 0x0200_0000] {
            var (hasMore, data): (UInt8, LibTSS.Pointer?) = (0, nil)
            guard tss.capability(context, Self.none, Self.none, Self.none, 1, first, 64, &hasMore, &data) == 0 else {
                return
            }
            // The capability's number and a count come first.
            let wire: [UInt8] = tss.take(data, as: tss.writeCapability)
            for start in stride(from: 8, to: wire.count - 3, by: 4) {
                var handle: Handle = Self.none
                let number: UInt32 = wire[start..<start + 4].reduce(0) { $0 << 8 | UInt32($1) }
                if tss.adopt(context, number, Self.none, Self.none, Self.none, &handle) == 0 {
                    _ = tss.flush(context, handle)
                }
            }
        }
    }

    /// The lowest bit keeps the session for the next command.
    private func set(_ attributes: UInt8, of session: Handle) throws {
        try check("StartAuthSession", tss.setSessionAttributes(context, session, attributes | 1, 0xFF))
    }

    private func loading(_ command: String, _ call: (LibTSS.NewHandle) -> UInt32) throws -> Handle {
        var handle: Handle = Self.none
        try check(command, call(&handle))
        loaded.append(handle)
        return handle
    }

    private func check(_ command: String, _ code: UInt32) throws {
        guard code == 0 else { throw TPMFailure(code: code, command: command) }
    }
}
#endif
