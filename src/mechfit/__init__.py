"""Bayesian inference on physical models. `__init__.pyi` lists the whole public surface."""

import lazy_loader

__version__ = "0.1.0"

# Names are imported on first use, so that `mechfit --help` does not wait for JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
