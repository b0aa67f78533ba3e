"""DRW (arXiv 2210.03312): a wave in a classifier's probabilities, which its students learn."""

from .method import Drw

__all__ = ["Drw"]
