"""Matplotlib displays. Each takes `ax=` and returns what it drew on."""

__all__: list[str] = []
