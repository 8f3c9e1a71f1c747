"""Readers: files in, plain records with units out."""

import mechfit._jax  # noqa: F401
