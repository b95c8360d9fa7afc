"""Writes a spaCy pipeline's vectors for the words of Reuters and SemEval, as a word2vec text file.

    python -m benchmarks.spacy_vectors DATA_FOLDER en_core_web_lg vectors.txt

A model gets the same vectors from this file as from the pipeline's whole table, which would make it 800 MB.
The test files decide only which of those vectors are listed.
"""

import argparse
from pathlib import Path

import spacy

from benchmarks.papers import FILES
from lstmix.config.schema import TextConfig
from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset
from lstmix.text.words import WordTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pipeline")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    nlp = spacy.load(options.pipeline)
    split = WordTokenizer(None, TextConfig(lowercase=False)).split
    words = set()
    for name in filter(None, [*FILES["reuters"], *FILES["semeval"]]):
        for text in read_dataset(options.folder / name, ReadOptions()).texts:
            words.update(split(text), split(text.lower()), (token.text for token in nlp.tokenizer(text)))
    known = sorted(word for word in words if nlp.vocab.has_vector(word) and word == "".join(word.split()))
    with options.out.open("w", encoding="utf-8") as file:
        file.write(f"{len(known)} {nlp.vocab.vectors_length}\n")
        for word in known:
            print(word, *(f"{number:.2f}" for number in nlp.vocab.get_vector(word).tolist()), file=file)


if __name__ == "__main__":
    main()
