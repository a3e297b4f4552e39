@testable import Keyberth
@testable import KeyberthCLI

/// What git and Docker send to their credential helpers.
extension FuzzTarget {
    static let helperTargets: [FuzzTarget] = [gitRequest, dockerRequest]

    private static let gitRequest: FuzzTarget = FuzzTarget(name: "git-request") {
        texts(
            "protocol=https\r\nhost=Example.com:8443\npath=a/b\nusername=ada\npassword=a=b\n"
                + "password_expiry_utc=1800000000\ncapability[]=authtype\n\nusername=bo\n")
    } run: { bytes in
        for credential in GitCredential.all(in: Secret(bytes: bytes)) ?? [] {
            _ = (credential.url, credential.hasExpired)
            try require("an answer is one credential, and names no other place") {
                guard let answers = GitCredential.all(in: credential.text) else { return false }
                return answers.count <= 1 && answers.allSatisfy { $0["host"] == nil && $0["url"] == nil }
            }
        }
    }

    private static let dockerRequest: FuzzTarget = FuzzTarget(name: "docker-request") {
        texts(#"{"ServerURL":"https://example.com/v1/","Username":"ada","Secret":"a\u00e9"}"#, " example.com:5000\n")
    } run: { bytes in
        let request: JSON? = try? JSON(parsing: bytes, of: "input")
        let id: SecretID = try DockerHelper.id(
            of: request?["ServerURL"]?.string ?? String(decoding: bytes, as: UTF8.self))
        try require("a listed registry is found again") { try DockerHelper.id(of: id.account) == id }
        guard let (user, secret) = request.flatMap(DockerHelper.parts) else { return }
        try require("a credential reads back as stored") {
            let stored: JSON = try JSON(parsing: JSON(["Username": user, "Secret": secret]).bytes, of: "output")
            return DockerHelper.parts(of: stored).map { $0 == (user, secret) } == true
        }
    }
}
