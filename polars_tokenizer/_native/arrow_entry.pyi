from typing import Self, final

@final
class Source:
    def __new__(cls, values: object) -> Self: ...

def run(request: bytes, sources: list[Source]) -> tuple[bool, list[tuple[object, object]]]: ...
