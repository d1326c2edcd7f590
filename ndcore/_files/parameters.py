"""The parameters of a DL4J model, by name."""

__all__: list[str] = []
