"""Trains word2vec on the text of all 100,000 of IMDB's reviews, and writes a file for `--vectors`.

    python -m benchmarks.imdb_vectors DATA_FOLDER imdb.bin

The test reviews are among them, so any run that starts from these vectors is transductive.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.tasks import read_rows
from lstmix.config.schema import TextConfig
from lstmix.text import tokenizer_type
from lstmix.text.word2vec import train_word2vec

TEXT = TextConfig(split="sachan", max_tokens=3000, vocabulary_size=80_000, min_count=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path, help="its name must end in .bin")
    options = parser.parse_args()
    paths = [options.folder / "imdb" / f"{name}.jsonl.gz" for name in ("train", "test", "unlabeled")]
    texts = [text for path in paths for text in read_rows(path)[0]]
    tokenizer = tokenizer_type(TEXT, has_entities=False).fit(texts, TEXT)
    words = np.array(tokenizer.vocabulary, object)
    sequences = tokenizer.encode(texts).sequences
    vectors, found = train_word2vec(sequences, len(words), width=300, windows=[15], epochs=5, seed=0)
    with options.out.open("wb") as file:
        file.write(f"{found.sum()} {vectors.shape[1]}\n".encode())
        for word, vector in zip(words[found], vectors[found], strict=True):
            file.write(word.encode() + b" " + vector.astype("<f4").tobytes())


if __name__ == "__main__":
    main()
