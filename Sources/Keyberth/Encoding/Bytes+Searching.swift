extension ArraySlice<UInt8> {
    /// The index just past the first occurrence of `word`.
    func end(of word: String) -> Int? {
        let first: UInt8? = word.utf8.first
        return indices.first { self[$0] == first && self[$0...].starts(with: word.utf8) }.map { $0 + word.utf8.count }
    }
}
