// KeyberthSystem is no product, because the domain is built on it. Its public declarations are this module's.
@_exported public import KeyberthSystem
