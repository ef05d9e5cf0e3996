"""The one place where a spec becomes an engine."""

from .._native.engine.engine import EngineOwner
from .._spec import BundledSpec, Spec
from .._spec.trained import TrainedSpec
from .bundled import build_bundled


def build_engine(spec: Spec) -> EngineOwner:
    if isinstance(spec, BundledSpec):
        return build_bundled(spec.name)
    if isinstance(spec, TrainedSpec):
        from .trained import build_modes

        return build_modes(spec)[spec.mode]
    from .pipeline import build_pipeline

    return build_pipeline(spec)
