/// A store whose sessions end with the process, so that no file needs to record it as the backend in use.
package protocol VolatileStore: SecretStore {}
