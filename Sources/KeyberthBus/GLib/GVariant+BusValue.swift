#if SecretService
extension GVariant {
    /// Copies a variant. A type that has no case in ``BusValue`` becomes an empty structure.
    func value(of variant: CPointer) -> BusValue {
        let type: String = String(cString: signature(variant))
        switch type {
        case "b": return .bool(bool(variant) != 0)
        case "i": return .int32(int32(variant))
        case "u": return .uint32(uint32(variant))
        case "x": return .int64(int64(variant))
        case "t": return .uint64(uint64(variant))
        case "s": return .string(String(cString: string(variant, nil)))
        case "o": return .path(String(cString: string(variant, nil)))
        case "v": return .variant(children(of: variant)[0])
        case "ay":
            var count: Int = 0
            let start: UnsafeRawPointer? = bytes(variant, &count, 1)
            return .bytes(Array(UnsafeRawBufferPointer(start: start, count: count)))
        case _ where type.hasPrefix("a{s"):
            var entries: [String: BusValue] = [:]
            for case .structure(let pair) in children(of: variant) {
                if case .string(let key) = pair[0] { entries[key] = pair[1] }
            }
            return .dictionary(entries, of: String(type.dropFirst(3).dropLast()))
        case _ where type.hasPrefix("a"): return .array(children(of: variant), of: String(type.dropFirst()))
        default: return .structure(isContainer(variant) != 0 ? children(of: variant) : [])
        }
    }

    func lend<Result>(_ value: BusValue, to body: (CPointer) throws -> Result) rethrows -> Result {
        let variant: CPointer = claim(floating(value))
        defer { release(variant) }
        return try body(variant)
    }

    private func floating(_ value: BusValue) -> CPointer? {
        switch value {
        case .bool(let value): newBool(value ? 1 : 0)
        case .int32(let value): newInt32(value)
        case .file(let position): newHandle(position)
        case .uint32(let value): newUInt32(value)
        case .int64(let value): newInt64(value)
        case .uint64(let value): newUInt64(value)
        case .string(let text): newString(text)
        case .path(let path): newPath(path)
        case .variant(let inner): newVariant(floating(inner))
        case .bytes(let bytes): withType("y") { newBytes($0, bytes, bytes.count, 1) }
        case .structure(let members): newTuple(members.map(floating), members.count)
        case .array(let elements, let type): array(elements.map(floating), of: type)
        case .dictionary(let entries, let type):
            array(entries.map { newEntry(newString($0), floating($1)) }, of: "{s\(type)}")
        }
    }

    private func array(_ elements: [CPointer?], of type: String) -> CPointer? {
        withType(type) { newArray($0, elements, elements.count) }
    }

    private func withType(_ signature: String, _ body: (CPointer?) -> CPointer?) -> CPointer? {
        let type: CPointer? = newType(signature)
        defer { freeType(type) }
        return body(type)
    }

    private func children(of variant: CPointer) -> [BusValue] {
        (0..<childCount(variant)).map { index in
            let member: CPointer = child(variant, index)
            defer { release(member) }
            return value(of: member)
        }
    }
}

extension GLib {
    /// Copies a variant that another library made, and frees it.
    public func value(taking made: CPointer) -> BusValue {
        let owned: CPointer = variant.claimIfFloating(made)
        defer { variant.release(owned) }
        return variant.value(of: owned)
    }

    /// Lends a value as a variant. Throws unless it has this signature.
    public func lend<Result>(_ value: BusValue, as signature: String, to body: (CPointer) -> Result) throws -> Result {
        try variant.lend(value) { lent in
            guard String(cString: variant.signature(lent)) == signature else { throw BusError.malformed }
            return body(lent)
        }
    }
}
#endif
