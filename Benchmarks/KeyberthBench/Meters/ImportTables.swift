#if Vault && SecretService && Postgres
import Glibc
import Keyberth

/// The tables through which this program and its loaded libraries call each other's functions, in 64-bit ELF.
///
/// Defining a function here would not reach the libraries: Swift makes it protected, and gold then does not export it.
enum ImportTables {
    /// Sends every call of the named functions to the given addresses, for the rest of this process's life.
    static func redirect(_ replacements: [String: UInt]) throws {
        // glibc's handle for the program is the head of its list of loaded objects.
        var next: UnsafeMutablePointer<link_map>? = dlopen(nil, RTLD_NOW)?.assumingMemoryBound(to: link_map.self)
        while let object = next?.pointee {
            for (name, slot) in imports(of: object) {
                if let replacement = replacements[name] { try store(replacement, at: slot) }
            }
            next = object.l_next
        }
    }

    private static func imports(of object: link_map) -> [(name: String, slot: UInt)] {
        var tags: [Int32: UInt] = [:]
        var entry: UnsafeMutablePointer<Elf64_Dyn>? = object.l_ld
        while let current = entry?.pointee, current.d_tag != DT_NULL {
            tags[Int32(truncatingIfNeeded: current.d_tag)] = UInt(current.d_un.d_val)
            entry = entry?.successor()
        }
        let base: UInt = UInt(object.l_addr)

        func table<Element>(_ tag: Int32, of: Element.Type) -> UnsafePointer<Element>? {
            // The loader adds the base only where it can write to the dynamic section.
            tags[tag].flatMap { UnsafePointer(bitPattern: $0 < base ? $0 + base : $0) }
        }

        guard let symbols = table(DT_SYMTAB, of: Elf64_Sym.self), let names = table(DT_STRTAB, of: CChar.self) else {
            return []
        }
        var found: [(name: String, slot: UInt)] = []
        for (start, size) in [(DT_JMPREL, DT_PLTRELSZ), (DT_RELA, DT_RELASZ)] {
            let count: Int = Int(tags[size] ?? 0) / MemoryLayout<Elf64_Rela>.size
            for relocation in UnsafeBufferPointer(start: table(start, of: Elf64_Rela.self), count: count) {
                let index: Int = Int(relocation.r_info >> 32)
                guard index != 0 else { continue }
                found.append((String(cString: names + Int(symbols[index].st_name)), base + UInt(relocation.r_offset)))
            }
        }
        return found
    }

    private static func store(_ address: UInt, at slot: UInt) throws {
        let pageSize: Int = Int(getpagesize())
        let page: UnsafeMutableRawPointer? = UnsafeMutableRawPointer(bitPattern: slot - slot % UInt(pageSize))
        // The page stays writable, because the loader may still have to bind other functions in it.
        guard mprotect(page, pageSize, PROT_READ | PROT_WRITE) == 0 else {
            throw StoreError(.unsupported, "This system does not let a program redirect its own calls.")
        }
        UnsafeMutablePointer<UInt>(bitPattern: slot)?.pointee = address
    }
}
#endif
