"""What an app shows of a model, a file, a study and a result. `__init__.pyi` lists what is public."""

import lazy_loader

# A server can then hold the records without loading JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
