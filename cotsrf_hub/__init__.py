"""Is the model behind this API a copy of that one?"""

import lazy_loader

__version__ = "0.1.0"

# The public names stand in __init__.pyi. They load on first use, so that importing stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
