"""Convert, merge and compare profiler output.

`read` gives a `Profile`, `merge` adds several up, and `diff` compares two. `profconv.dask.read` reads on a
cluster. Options have the names that the `profconv` command gives them.
"""

from ._comparison import Comparison, diff
from ._errors import Error, InputError, InternalError, OptionError, OutputError, ProfileWarning
from ._native import VERSION
from ._profile import Frame, Profile, Stack, merge
from ._reading import read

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
    "diff",
    "merge",
    "read",
]
