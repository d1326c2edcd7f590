"""Each built-in op under libnd4j's name: its declaration, its argument encoding and its quirks."""

from ndcore._libnd4j.adapters import joining, making, moving, questions, reshaping

__all__ = ["joining", "making", "moving", "questions", "reshaping"]
