"""The one place where a spec becomes an engine."""

from .._native.engine.engine import EngineOwner
from .._spec import BundledSpec, Spec
from .._spec.trained import TrainedSpec
from .bpe import build_bpe, build_bundled


def build_engine(spec: Spec) -> EngineOwner:
    if isinstance(spec, BundledSpec):
        return build_bundled(spec.name)
    if isinstance(spec, TrainedSpec):
        from .trained import build_modes

        return build_modes(spec)[spec.mode]
    from .._spec.decoders import StripDecoder
    from .._spec.models import ByteBpe
    from .._spec.stages import AddedToken, Stages
    from .decoders import attach_decoder

    engine = build_bpe(spec)
    stages = Stages(
        ByteBpe(spec.tokens, spec.byte_ids, spec.merges),
        added=tuple(AddedToken(name, id, is_special=True) for name, id in spec.specials),
        decoders=(StripDecoder(" ", 1, 0),) if spec.drops_first_space else (),
    )
    attach_decoder(engine, stages)
    return engine
