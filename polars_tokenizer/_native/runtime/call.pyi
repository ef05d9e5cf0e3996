from collections.abc import Callable

from ..engine.engine import EngineOwner

def set_engine_finder(finder: Callable[[str], tuple[EngineOwner, bool]]) -> None: ...
