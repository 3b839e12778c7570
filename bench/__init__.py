"""Weft beside OpenSM on ibsim. Run it with `make bench`."""
