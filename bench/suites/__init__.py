"""Each module here is a suite of that name; adding the file is all it takes.

A suite has a docstring, whose first line captions its table, and `run(options)`, which yields the
table's rows as dictionaries with any fields. It may also have:

- `PEERS`, the contenders that `--peer` chooses from, or just their `PEER_NAMES`;
- `add_arguments(group)`, for options of its own;
- `ON_REQUEST = True`, to run only when it is named.
"""

import importlib
import pkgutil
from types import ModuleType


def discover() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"{__name__}.{name}") for name in names}


def summary(suite: ModuleType) -> str:
    return str(suite.__doc__).partition("\n")[0]
