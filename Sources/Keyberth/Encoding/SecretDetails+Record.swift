extension SecretDetails {
    package init(from reader: inout RecordReader) throws {
        guard let protection = Protection(letter: try reader.byte()) else { throw reader.damage }
        self.init(protection: protection, thisDeviceOnly: try reader.flag())
        requiresPassphrase = try reader.flag()
        label = try reader.flag() ? try reader.text() : nil
        for _ in 0..<(try reader.count()) {
            let name: String = try reader.text()
            attributes[name] = try reader.text()
        }
    }

    package func write(to writer: RecordWriter) {
        writer.byte(protection.letter)
        writer.flag(thisDeviceOnly)
        writer.flag(requiresPassphrase)
        writer.flag(label != nil)
        if let label { writer.field(label) }
        writer.count(attributes.count)
        for (name, value) in attributes.sorted(by: <) {
            writer.field(name)
            writer.field(value)
        }
    }
}
