import Foundation

/// An unsigned JSON Web Token with these claims.
package func jwt(_ claims: String) -> String {
    [#"{"alg":"none"}"#, claims, ""].map {
        Data($0.utf8).base64EncodedString().replacing("=", with: "").replacing("+", with: "-").replacing("/", with: "_")
    }.joined(separator: ".")
}
