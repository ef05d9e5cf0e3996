"""Each module here, or in a folder here, is a suite of that name; adding the file is all it takes.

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
    modules = pkgutil.walk_packages(__path__, f"{__name__}.")
    names = [module.name for module in modules if not module.ispkg]
    return {name.rpartition(".")[2]: importlib.import_module(name) for name in names}


def summary(suite: ModuleType) -> str:
    return str(suite.__doc__).partition("\n")[0]
