"""Open the pickles that had no format version. They name modules and classes that are gone.

This module stands in for all of those modules, and its classes take those objects' fields.
"""

import sys
from collections.abc import Mapping
from types import SimpleNamespace

from ._spec import Origin
from ._spec import trained as _trained
from ._spec.bpe import BpeSpec
from ._tokenizer import Tokenizer, kept
from ._trained import EOTTokenizer

_MODULES = ("_loaders", "_loaders.bpe", "_entropy", "_entropy.model", "_entropy.tokenizer")


class Description(SimpleNamespace):
    pass


class Model(SimpleNamespace):
    pass


def _unpickle(old: Description, name: str, path: str, settings: Mapping[str, str]) -> Tokenizer:
    spec = BpeSpec(
        tokens=tuple(old.tokens),
        byte_ids=tuple(old.byte_ids),
        merges=old.merges,
        pattern=old.pattern,
        characters=tuple(old.characters),
        whole_pieces=tuple(old.whole_pieces),
        added=tuple(old.added.items()),
        shadows=tuple(old.masks),
        specials=tuple(old.special_tokens.items()),
        nfc=old.nfc,
        has_metaspace=old.has_metaspace,
        prefix=old.prefix,
        prefixes_a_space=old.prefixes_a_space,
        drops_first_space=old.drops_first_space,
    )
    return kept(Tokenizer._of(spec, Origin(name, path, settings.get("pattern"))))


def _unpickle_trained(
    kind: type[EOTTokenizer],
    old: Model,
    context_weight: float,
    mode: _trained.Mode,
    name: str,
    path: str | None,
) -> Tokenizer:
    spec = _trained.TrainedSpec(_trained.Model(**vars(old)), context_weight, mode)
    return kept(kind._of(spec, Origin(name, path)))


EOTTokenizer._unpickle = classmethod(_unpickle_trained)  # type: ignore[attr-defined]
sys.modules.update({f"{__package__}.{name}": sys.modules[__name__] for name in _MODULES})
