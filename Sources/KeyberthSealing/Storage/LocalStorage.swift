#if Sodium
package import Keyberth

/// Storage in files, which is safe only as long as one machine uses it.
package protocol LocalStorage: SealedStorage {
    /// A warning if other machines may share the files. It may block.
    var placeFinding: Finding? { get }
}
#endif
