"""How estimators are pickled, so that they open in every later release.

A pickle names its class by `new_object` and the class's public name, and carries a stamp of
the release that wrote it. Saved files refer to this module, so it must never move.
"""

import re
from typing import Any, SupportsIndex

import skriesz
from skriesz._migrations import FORMAT, migrate
from skriesz._utils.precision import packed, unpacked

_STAMP = "_skriesz_version"
# Release 0.1.0 wrote no stamp.
_UNSTAMPED = "0.1.0", 1


def new_object(name: str) -> object:
    """An empty instance of the public class `name`, for pickle to fill."""
    if not hasattr(skriesz, name):
        raise _from_a_later_release(name, "a later release of skriesz")
    return object.__new__(getattr(skriesz, name))


class Storable:
    """Mixin for the classes that users may save."""

    # The attributes that `fit` rounds to half precision.
    _packed: tuple[str, ...] = ()

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        name = type(self).__name__
        if getattr(skriesz, name, None) is not type(self):  # A user's subclass has its own home.
            return super().__reduce_ex__(protocol)
        return new_object, (name,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        state = {
            k: packed(value) if k in self._packed else value for k, value in vars(self).items()
        }
        return state | {_STAMP: (skriesz.__version__, FORMAT)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {k: unpacked(value) if k in self._packed else value for k, value in state.items()}
        release, stored_format = state.pop(_STAMP, _UNSTAMPED)
        if stored_format > FORMAT or _numbers(release) > _numbers(skriesz.__version__):
            writer = f"skriesz {release}, in format {stored_format}"
            raise _from_a_later_release(type(self).__name__, writer)
        migrate(type(self), state, stored_format)
        vars(self).update(state)


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]


def _from_a_later_release(name: str, writer: str) -> ValueError:
    return ValueError(
        f"This {name} was saved by {writer}. This is the earlier {skriesz.__version__}, which "
        f"reads formats up to {FORMAT} and might give other values. Upgrade skriesz, or fit the "
        "model again."
    )
