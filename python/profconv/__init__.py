"""Convert, merge and compare profiler output.

`read` gives a `Profile`, `merge` adds several up, `diff` compares two, and `trend` follows a history.
`profconv.dask.read` reads on a cluster. Options have the names that the `profconv` command gives them.
"""

from ._comparison import Comparison, diff
from ._errors import Error, InputError, InternalError, OptionError, OutputError, ProfileWarning
from ._native import VERSION
from ._profile import Frame, Profile, Stack, merge
from ._reading import read
from ._trend import Trend, trend

__version__ = VERSION

__all__ = [
    "Comparison",
    "Error",
    "Frame",
    "InputError",
    "InternalError",
    "OptionError",
    "OutputError",
    "Profile",
    "ProfileWarning",
    "Stack",
    "Trend",
    "diff",
    "merge",
    "read",
    "trend",
]
