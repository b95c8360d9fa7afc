"""Downloads an encoder from the Hugging Face Hub into its usual cache.

The user's token is sent only if the Hub will not give the model without it. The Hub's client retries after a
lost connection, a 429 or a 5xx, and waits for as long as the Hub asks.
"""

import io
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from lstmix.core.errors import LstmixError
from lstmix.core.progress import Monitor, Stage
from lstmix.pretrained.defaults import ENGLISH, MULTILINGUAL

# So that one seed gives one model, whatever their authors publish later.
REVISIONS = {
    ENGLISH: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
# A repository often holds its weights in several formats. The first of these that it has is enough.
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
# Beside weights in several shards, a file with this ending lists them.
_INDEX = ".index.json"
_USAGE_FILES = ("sentence_bert_config.json", "1_Pooling/config.json")
_SMALL_FILES = (
    *_USAGE_FILES,
    *(file + _INDEX for file in _WEIGHTS),
    "README.md",
    "config.json",
    "config_sentence_transformers.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "bpe.codes",
    "*.model",
)
# The Hub's answers for a private or gated model, and a mirror's.
_NEEDS_TOKEN = (401, 403, 404)


def local_copy(name: str, monitor: Monitor) -> Path:
    """The folder of the encoder `name`. Once it is cached, the network is left alone."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    revision = REVISIONS.get(name, "main")
    cached = _cached(name, revision)
    if cached and _has_usage_files(name, revision):
        return cached
    try:
        return _download_with_token_if_needed(name, cached.name if cached else revision, monitor)
    except Exception as error:  # The client passes on the errors of whichever HTTP library it uses.
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        failure = f"Cannot download the encoder {name!r}: {cause}."
        if not (other := cached or _cached(name, "main")):
            raise LstmixError(f"{failure} Check the name and the network connection.") from error
        monitor.warn(f"{failure} Using the copy that is in the cache.")
        return other


def _cached(name: str, revision: str) -> Path | None:
    """The cache's folder, if it has all the weights. They are the last files to be downloaded."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # Not a name that a repository can have.
        config = try_to_load_from_cache(name, "config.json", revision=revision)
        if isinstance(config, str):
            folder = Path(config).parent
            if any(all((folder / file).exists() for file in files) for files in _weight_files(folder)):
                return folder
    return None


def _has_usage_files(name: str, revision: str) -> bool:
    """Or is known to have none. transformers fills the same cache, and leaves them out."""
    from huggingface_hub import get_cached_repo_tree, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError

    wanted = set(_USAGE_FILES)
    with suppress(CachedRepoTreeNotFoundError):
        wanted &= {file.path for file in get_cached_repo_tree(name, revision=revision)}
    return all(try_to_load_from_cache(name, file, revision=revision) is not None for file in wanted)


def _weight_files(folder: Path) -> list[list[str]]:
    """For each format, the files that would hold its weights."""
    formats = []
    for file in _WEIGHTS:
        formats.append([file])
        if (index := folder / (file + _INDEX)).exists():
            formats.append(sorted(set(json.loads(index.read_bytes())["weight_map"].values())))
    return formats


def _download_with_token_if_needed(name: str, revision: str, monitor: Monitor) -> Path:
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return _download(name, revision, monitor, token=False)
    except OSError as error:
        refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
        if not (isinstance(refusal, HfHubHTTPError) and refusal.response.status_code in _NEEDS_TOKEN):
            raise
    return _download(name, revision, monitor, token=None)


def _download(name: str, revision: str, monitor: Monitor, *, token: bool | None) -> Path:
    """A `token` of `None` is the user's own, if there is one."""
    from huggingface_hub import get_cached_repo_tree, hf_hub_download, snapshot_download
    from tqdm import tqdm

    class Hidden(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

    class Reported(Hidden):
        def display(self, *_: Any, **__: Any) -> None:
            monitor.progress(Stage.DOWNLOADING, self.n / self.total if self.total else None)

    # This finds a branch's commit. `snapshot_download` would too, but without retrying.
    config = hf_hub_download(name, "config.json", revision=revision, token=token, tqdm_class=Hidden)
    folder = Path(config).parent
    commit = folder.name
    snapshot_download(name, revision=commit, token=token, allow_patterns=[*_SMALL_FILES], tqdm_class=Hidden)

    sizes = {file.path: file.size for file in get_cached_repo_tree(name, revision=commit)}
    weights = next((files for files in _weight_files(folder) if files[0] in sizes), None)
    if not weights:
        raise ValueError(f"it has no {' or '.join(_WEIGHTS)}")
    missing = [file for file in weights if not (folder / file).exists()]
    if missing:
        monitor.note(
            f"Downloading the encoder {name} ({sum(sizes[file] for file in missing) / 1e6:,.0f} MB) from the "
            "Hugging Face Hub, once. None of your text is sent."
        )
    for file in missing:
        hf_hub_download(name, file, revision=commit, token=token, tqdm_class=Reported)
    return folder
