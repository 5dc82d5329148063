"""The first tier of the protocol: the whole pool under one mutex."""
