"""The operators of linear algebra. `edugrad.linalg` gives them their public names."""
