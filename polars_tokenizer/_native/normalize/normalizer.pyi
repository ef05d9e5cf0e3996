from typing_extensions import disjoint_base

@disjoint_base
class NormalizerOwner:
    def normalize(self, text: bytes) -> bytes: ...
