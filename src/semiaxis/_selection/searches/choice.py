"""Choosing the search that a selector's arguments ask for, and running it."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from semiaxis._data.arguments import as_count, as_seed, require_one_of
from semiaxis._data.labels import list_labels
from semiaxis._selection.scores.base import Score
from semiaxis._selection.searches.exhaustive import exhaustive
from semiaxis._selection.searches.genetic import genetic
from semiaxis._selection.searches.greedy import backward, forward, stepwise
from semiaxis._selection.searches.record import Record


def choose_search(selector: Any) -> Callable[[Score, Sequence[Hashable] | None], Record]:
    """Check the arguments, and give the search as a function of a score and the columns' names."""
    breeding: dict[str, Any] = {
        "population_size": as_count("population_size", selector.population_size, 2),
        "n_generations": as_count("n_generations", selector.n_generations, 1),
        "seed": as_seed(selector.random_state),
    }
    searches: dict[str, Callable[[Record], None]] = {
        "stepwise": stepwise,
        "forward": forward,
        "backward": backward,
        "exhaustive": exhaustive,
        "genetic": partial(genetic, **breeding),
    }
    require_one_of("search", selector.search, searches)

    def run(score: Score, names: Sequence[Hashable] | None) -> Record:
        record, space = Record(score, selector.target_score), score.space
        if space.n_kept and (lost := space.kept & ~score.trimmed(space.kept[None])[0]).any():
            labels = [names[j] if names else j for j in space.columns(lost).tolist()]
            raise ValueError(
                f"keep has {list_labels('column', labels)}, which is constant or is explained by "
                "the other kept columns. Leave it out of keep."
            )
        unreached = selector.search == "genetic" and space.fewest > space.n_kept
        if selector.search != "backward" and not unreached:
            record.meet(space.kept[None])
        searches[selector.search](record)
        return record

    return run
