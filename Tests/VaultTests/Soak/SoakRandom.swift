/// Numbers that a seed fixes.
struct SoakRandom {
    private var state: UInt64

    init(seed: Int) { state = UInt64(seed) }

    mutating func fraction() -> Double {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return Double(state >> 11) / Double(1 << 53)
    }

    mutating func number(below limit: Int) -> Int { Int(fraction() * Double(limit)) }
}
