"""The warnings about a table's samples: one of each kind, which names them all."""

from collections.abc import Iterable

from skriesz._base.tables import Notes
from skriesz._input.entries import Entries
from skriesz._input.samples import sample_name
from skriesz._input.views import source_of
from skriesz._utils.warn import warn

# A list of more samples would help no one; the table has them all.
_MOST_NAMES = 60


def warn_of_failures(notes: Notes) -> None:
    if notes.failures:
        causes = "".join(f"\n- Row {i}: {cause}" for i, cause in sorted(notes.failures.items()))
        warn(f"These samples have rows of NaN, since on_error='nan':{causes}")


def warn_of_small_regions(
    notes: Notes, entries: Entries, scales: list[str], remedies: list[str]
) -> None:
    """`scales` says in words what each octave is, from the finest."""
    lines = []
    for held, scale in enumerate(scales):
        if positions := [index for index, count in notes.octaves.items() if count == held]:
            coarser = " and coarser" * (held + 1 < len(scales))
            lines.append(f"\n- {scale}{coarser}: {_names(positions, entries)}")
    if lines:
        warn(
            "Some regions are too small or too thin for a scale, whose features are NaN there."
            f"{''.join(lines)}\nRemedies: {'; '.join(remedies)}."
        )


def warn_of_coarse_scans(
    notes: Notes, entries: Entries, resolution: float, *, is_chosen: bool
) -> None:
    # A user who sets the resolution accepts coarser axes, but one axis must resolve it.
    axis, most = (min, 2) if is_chosen else (max, 1.05)
    coarse = {spacing: found for spacing, found in notes.spacings.items() if axis(spacing) > most}
    if coarse:
        coarsest = max(map(axis, coarse)) * resolution
        warn(
            f"A spacing of {coarsest:g} is coarser than the resolution, {resolution:g}, so these "
            f"scans lack the finest scales' detail: "
            f"{_names((i for found in coarse.values() for i in found), entries)}. Check the units; "
            f"then leave them out, or set resolution={coarsest:g} to make all scans comparable."
        )


def _names(positions: Iterable[int], entries: Entries) -> str:
    ordered = sorted(set(positions))
    names = ", ".join(
        sample_name(source_of(entries[index]), index) for index in ordered[:_MOST_NAMES]
    )
    return names + (f" and {len(ordered) - _MOST_NAMES} more" * (len(ordered) > _MOST_NAMES))
