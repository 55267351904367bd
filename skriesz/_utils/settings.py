"""The constants that define feature values, which `fit` records so that defaults may change.

A group of them is a NamedTuple beside the code that it steers, with today's values as its
defaults. A fitted transformer keeps all of its groups' values in one dictionary, `settings_`.
"""

from collections.abc import Iterable
from typing import Any

Settings = dict[str, Any]


def default_settings(groups: Iterable[Any]) -> Settings:
    return {name: value for group in groups for name, value in group()._asdict().items()}


def settings_of[Group](group: type[Group], settings: Settings) -> Group:
    """A group with the recorded values. It never falls back on today's defaults."""
    return group(*map(settings.__getitem__, group._fields))  # type: ignore[attr-defined]
