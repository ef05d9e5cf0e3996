"""Tokenizers from the Hugging Face Hub. Nothing else in the package touches the network."""


def download(repo_id: str, revision: str | None) -> str:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise ImportError(
            "from_pretrained needs huggingface_hub: pip install 'polars-tokenizer-cython[hub]', "
            "or download the tokenizer.json and use from_file"
        ) from error
    return hf_hub_download(repo_id, "tokenizer.json", revision=revision)
