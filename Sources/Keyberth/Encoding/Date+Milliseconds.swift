#if canImport(FoundationEssentials)
package import FoundationEssentials
#else
package import Foundation
#endif

extension Date {
    package init(milliseconds: Int) { self.init(timeIntervalSince1970: Double(milliseconds) / 1000) }

    /// Since 1970, and no later than the year 9999.
    package var milliseconds: Int { Int((min(max(0, timeIntervalSince1970), 253_402_300_799) * 1000).rounded()) }
}
