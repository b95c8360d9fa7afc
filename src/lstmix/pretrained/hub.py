"""Downloads an encoder from the Hugging Face Hub into its usual cache. Only the model's name is sent."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor, Stage

# A repository often holds its weights in several formats. The first of these that it has is enough.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_SMALL_FILES = (
    "config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "spiece.model",
    "spm.model",
)
_PATIENCE_SECONDS = 5


def local_copy(name: str, monitor: Monitor) -> Path:
    """The folder of the encoder `name`. Once all its files are cached, the network is left alone."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import try_to_load_from_cache

    try:
        is_complete = all(try_to_load_from_cache(name, file) is not None for file in _SMALL_FILES)
        if not (is_complete and _cached_folder(name)):
            _download(name, monitor)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        if not _cached_folder(name):
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            raise LstmixError(
                f"Cannot download the encoder {name!r}: {cause}. Check the name and the network connection."
            ) from error
    return Path(str(try_to_load_from_cache(name, "config.json"))).parent


def has_weights(folder: Path) -> bool:
    return any((folder / file).exists() for file in _WEIGHTS)


def _cached_folder(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # Not a name that a repository can have.
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and has_weights(Path(config).parent):
            return Path(config).parent
    return None


def _is_missing_file(error: BaseException | None) -> bool:
    """The Hub says that it is the file that is missing. A mirror may answer with a bare 404."""
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError):
        return _is_missing_file(error.__cause__)
    is_bare_404 = type(error) is HfHubHTTPError and error.response.status_code == 404
    return is_bare_404 or isinstance(error, EntryNotFoundError)


def _size(name: str, file: str) -> int | None:
    """Unlike a download, this does not try again and again, so a missing network is soon noticed."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    try:
        return get_hf_file_metadata(hf_hub_url(name, file), timeout=_PATIENCE_SECONDS).size or 0
    except (EntryNotFoundError, HfHubHTTPError) as error:
        if _is_missing_file(error):
            return None
        raise


def _weights_file(name: str) -> tuple[str | None, int]:
    """Its name, if the repository has one, and its size in bytes."""
    for file in _WEIGHTS:
        if (size := _size(name, file)) is not None:
            return file, size
    return None, 0


def _download(name: str, monitor: Monitor) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError
    from tqdm import tqdm

    class Hidden(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

    class Reported(Hidden):
        def display(self, *_: Any, **__: Any) -> None:
            monitor.progress(Stage.DOWNLOADING, self.n / self.total if self.total else None)

    if _size(name, "config.json") is None:
        raise ValueError("it has no config.json")
    weights, n_bytes = _weights_file(name)
    if weights and not _cached_folder(name):
        monitor.note(
            f"Downloading the encoder {name} ({n_bytes / 1e6:,.0f} MB) from the Hugging Face Hub, once. "
            "None of your text is sent."
        )
    for file in _SMALL_FILES:
        try:
            hf_hub_download(name, file, tqdm_class=Hidden)
        except EntryNotFoundError as error:
            if not _is_missing_file(error):  # No model has them all.
                raise
    if weights:
        hf_hub_download(name, weights, tqdm_class=Reported)
