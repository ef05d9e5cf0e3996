"""The optimizer's first step: restate BPE over spellings as BPE over the text's own bytes.

That saves rewriting the text, and has the fastest engine. Whatever would not give the same ids on
every text is left as it is.
"""

from dataclasses import replace
from itertools import compress, count, filterfalse, repeat

from .._spec import decoders
from .._spec.alphabet import BYTE_CHARACTERS, UTF8_BYTES, byte_level_tokens
from .._spec.models import Bpe, ByteBpe
from .._spec.normalizers import Prepend, Replace
from .._spec.splitters import METASPACE, ByteLevel, Metaspace, Split, Splitter
from .._spec.stages import Stages
from .known_splits import GPT2_SPLIT

_FALLBACK_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]
_MARK_SPACES, _UNMARK_SPACES = Replace(" ", METASPACE), Replace(METASPACE, " ")
_DROP_FIRST_SPACE = decoders.StripDecoder(" ", 1, 0)


def lower(stages: Stages) -> tuple[Stages, Stages]:
    """Return the stages to encode by, and those to decode by."""
    model = stages.model
    if not isinstance(model, Bpe) or model.prefix or model.suffix or model.whole_ids:
        return stages, stages
    if lowered := _lower_byte_level(stages, model):
        joins = set(stages.decoders or ()) <= {decoders.ByteLevelDecoder()}
        return lowered, replace(lowered, decoders=()) if joins else stages
    if lowered := _lower_metaspace(stages, model):
        joining = _joining_decoders(stages)
        return lowered, stages if joining is None else replace(lowered, decoders=joining)
    return stages, stages


def byte_level_steps(node: ByteLevel) -> tuple[Splitter, ...]:
    """What it does before it spells the bytes."""
    return (Prepend(" ", unless_present=True),) * node.adds_space + (GPT2_SPLIT,) * node.splits


def metaspace_prefix(node: Metaspace, space: str) -> tuple[Prepend, ...]:
    prefix = Prepend(space, unless_present=True, first_only=node.scheme == "first")
    return (prefix,) * (node.scheme != "never")


def _lower_byte_level(stages: Stages, model: Bpe) -> Stages | None:
    if not (stages.splitters and isinstance(last := stages.splitters[-1], ByteLevel)):
        return None
    spellings = model.vocabulary.spellings
    ids = model.vocabulary.ids_of(set(BYTE_CHARACTERS))
    byte_ids = tuple(map(ids.get, BYTE_CHARACTERS))
    has_stand_in = model.unknown is not None or model.has_byte_fallback
    if (has_stand_in and any(byte_ids[byte] is None for byte in UTF8_BYTES)) or _merges_empty(model):
        return None
    tokens, outside = byte_level_tokens(spellings)
    # A token from outside the byte alphabet is never a piece, whatever it decodes to.
    pieces = filterfalse(outside.__contains__, compress(count(), tokens))
    return replace(
        stages,
        splitters=stages.splitters[:-1] + byte_level_steps(last),
        model=ByteBpe(
            tokens=tokens,
            byte_ids=byte_ids,
            merges=model.merges,
            whole_pieces=tuple(pieces) if model.ignores_merges else (),
        ),
    )


def _merges_empty(model: Bpe) -> bool:
    return any(id in model.merges for id in model.vocabulary.empty_ids)


def _lower_metaspace(stages: Stages, model: Bpe) -> Stages | None:
    """Read U+2581 as a space, in the text and in the tokens."""
    if not model.has_byte_fallback or model.ignores_merges or _merges_empty(model):
        return None
    spaced = _with_plain_spaces(stages, model)
    ids = model.vocabulary.ids_of({*_FALLBACK_TOKENS, *map(chr, range(128)), METASPACE})
    fallback_ids = list(map(ids.get, _FALLBACK_TOKENS))
    # An ASCII character starts as its own token if there is one.
    own_ids = [ids.get(chr(byte).replace(" ", METASPACE), fallback_ids[byte]) for byte in range(128)]
    byte_ids = (*own_ids, *fallback_ids[128:])
    # The engine merges bytes by what they spell, which is not the name of their fallback token.
    merges_bytes = not set(fallback_ids).isdisjoint(model.merges)
    if spaced is None or METASPACE not in ids or None in byte_ids or merges_bytes:
        return None
    spellings = model.vocabulary.spellings
    tokens = list(map(str.encode, map(str.replace, spellings, repeat(METASPACE), repeat(" "))))
    for byte, id in enumerate(fallback_ids):
        if id is not None:
            tokens[id] = bytes([byte])
    single = compress(count(), map((1).__eq__, map(len, spellings)))
    characters = [id for id in single if len(tokens[id]) > 1]
    return replace(spaced, model=ByteBpe(tuple(tokens), byte_ids, model.merges, tuple(characters)))


def _with_plain_spaces(stages: Stages, model: Bpe) -> Stages | None:
    if len(stages.splitters) == 1 and isinstance(node := stages.splitters[0], Metaspace):
        # The engine does not split, which comes to the same only if no merge crosses a split.
        spellings = model.vocabulary.spellings
        crosses = node.splits and any(METASPACE in spellings[id][1:] for id in model.merges[2::3])
        if node.replacement != METASPACE or crosses:
            return None
        return replace(stages, splitters=(_UNMARK_SPACES, *metaspace_prefix(node, " ")))

    # No space is left to split at, and none for an added token to strip.
    is_idle = all(
        isinstance(each, Split) and each.pattern == " " and not each.invert
        for each in stages.splitters
    )
    strips = any(t.is_normalized and (t.strips_left or t.strips_right) for t in stages.added)
    earlier, last = stages.normalizers[:-2], stages.normalizers[-2:]
    if strips or not is_idle:
        return None
    if last in ((Prepend(METASPACE), _MARK_SPACES), (_MARK_SPACES, Prepend(METASPACE))):
        return replace(stages, normalizers=(*earlier, _UNMARK_SPACES, Prepend(" ")), splitters=())
    if last[-1:] == (_MARK_SPACES,):
        return replace(stages, normalizers=(*earlier, *last[:-1], _UNMARK_SPACES), splitters=())
    return None


def _joining_decoders(stages: Stages) -> tuple[decoders.Decoder, ...] | None:
    """What is left to do once the tokens' bytes are joined, or None if that won't do."""
    drops = False
    for node in stages.decoders or ():
        if isinstance(node, decoders.MetaspaceDecoder) and node.replacement == METASPACE:
            drops |= node.drops_prefix
        elif node == _DROP_FIRST_SPACE:
            drops = True
        elif node not in (decoders.ByteFallback(), decoders.Fuse(), _UNMARK_SPACES):
            return None
    return (_DROP_FIRST_SPACE,) * drops
