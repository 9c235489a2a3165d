"""Grading by rule: standards, each sample's class, period means and the trophic level index."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
