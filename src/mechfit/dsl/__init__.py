"""The model language: distributions, the recorder, and the compiled density."""

import mechfit._jax  # noqa: F401
