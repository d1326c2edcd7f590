"""Block formats."""

__all__: list[str] = []
