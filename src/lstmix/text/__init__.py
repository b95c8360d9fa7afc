"""From texts to token ids.

To add a tokenizer, follow `Tokenizer` in a file of its own and list it in `TOKENIZERS`.
"""

from lstmix.config.schema import TextConfig
from lstmix.core.errors import LstmixError
from lstmix.text.entities import EntityTokenizer
from lstmix.text.tokenizer import Tokenizer
from lstmix.text.words import WordTokenizer

TOKENIZERS: list[type[Tokenizer]] = [
    WordTokenizer,
    EntityTokenizer,
]


def tokenizer_type(config: TextConfig, *, has_entities: bool) -> type[Tokenizer]:
    """The one that `text.split` names."""
    by_split = {
        split: kind for kind in TOKENIZERS if kind.reads_entities == has_entities for split in kind.splits
    }
    if config.split not in by_split:
        raise LstmixError(f"text.split cannot be {config.split!r}. Choose one of: {', '.join(by_split)}.")
    return by_split[config.split]
