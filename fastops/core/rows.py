"""Naming the rows of data in a message."""

import numpy as np

_ROWS_SHOWN = 5


def name_rows(rows: np.ndarray, values: np.ndarray | None = None) -> str:
    """The first places where `rows` is true, with their values: "rows 3 (2.5), 8 (0.1), ..."."""
    places = np.argwhere(np.atleast_1d(rows))
    shown = []
    for place in map(tuple, places[:_ROWS_SHOWN].tolist()):
        shown.append(str(place[0] if len(place) == 1 else place))
        if values is not None:
            shown[-1] += f" ({np.broadcast_to(values, np.atleast_1d(rows).shape)[place]:.15g})"
    more = f" and {len(places) - _ROWS_SHOWN} more" if len(places) > _ROWS_SHOWN else ""
    return f"row{'s' * (len(places) > 1)} {', '.join(shown)}{more}, counting from 0"
