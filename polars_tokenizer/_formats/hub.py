"""Tokenizers from the Hugging Face Hub. Nothing else in the package touches the network."""

import warnings
from http import HTTPStatus
from pathlib import Path, PurePosixPath

from .folder import CONFIG_FILES, TOKENIZER_FILES


def download(repo_id: str, revision: str | None, subfolder: str | None) -> Path:
    """Fetch a repository's tokenizer and configs, and return their folder in the cache."""
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.utils import EntryNotFoundError, LocalEntryNotFoundError  # type: ignore[attr-defined]
    except ImportError as error:
        raise ImportError(
            "from_pretrained needs huggingface_hub: pip install 'polars-tokenizer-cython[hub]', "
            "or download the tokenizer.json and use from_file"
        ) from error

    place = PurePosixPath(subfolder or "")
    errors: list[Exception] = []
    # The files that are not in the cache, and that the Hub could not be asked about.
    unreachable: list[str] = []

    def fetch(name: str, revision: str | None) -> Path | None:
        try:
            return Path(hf_hub_download(repo_id, str(place / name), revision=revision))
        except EntryNotFoundError as error:
            errors.append(error)
            # A mirror's plain 404 arrives as if the Hub could not be reached.
            response = getattr(error.__cause__, "response", None)
            if (
                isinstance(error, LocalEntryNotFoundError)
                and getattr(response, "status_code", None) != HTTPStatus.NOT_FOUND
                and try_to_load_from_cache(repo_id, str(place / name), revision=revision) is None
            ):
                unreachable.append(name)
            return None

    for name in TOKENIZER_FILES:
        # A later file can give other ids, so it stands in only for one that is known to be absent.
        if (path := fetch(name, revision)) or unreachable:
            break
    if path is None:
        raise errors[-1 if unreachable else 0]
    # The cache names a snapshot by its commit. A branch could move between two downloads.
    commit = path.parents[len(place.parts)].name
    for name in CONFIG_FILES:
        fetch(name, commit)
    if unreachable:
        warnings.warn(
            f"{repo_id}: the Hub can't be reached and the cache lacks {', '.join(unreachable)}, "
            "so attributes such as eos_id may be None",
            stacklevel=3,
        )
    return path.parent
