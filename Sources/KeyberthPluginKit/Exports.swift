// KeyberthSystem is a module of its own because the domain is built on it. Its public part belongs to this product.
@_exported public import KeyberthSystem
