"""Writes a spaCy pipeline's word vectors as a binary word2vec file, for `--vectors`.

python -m benchmarks.spacy_vectors en_core_web_lg vectors.bin
"""

import argparse
from pathlib import Path

import spacy


def write_vectors(pipeline: str, path: Path) -> None:
    """spaCy's English pipelines list their commonest words first, and the file keeps that order."""
    vocabulary = spacy.load(pipeline).vocab
    table = vocabulary.vectors
    rows = {vocabulary.strings[key]: row for key, row in table.key2row.items()}
    words = [word for word in rows if word.split() == [word]]
    with path.open("wb") as file:
        file.write(f"{len(words)} {table.shape[1]}\n".encode())
        for word in words:
            file.write(word.encode() + b" " + table.data[rows[word]].astype("<f4").tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pipeline", help="an installed pipeline, or its folder")
    parser.add_argument("out", type=Path, help="its name must end in .bin")
    options = parser.parse_args()
    write_vectors(options.pipeline, options.out)


if __name__ == "__main__":
    main()
