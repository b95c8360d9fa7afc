import numpy as np
import spacy

from benchmarks.spacy_vectors import write_vectors
from lstmix.config.schema import TextConfig
from lstmix.pretrained.vector_files import read_vectors
from lstmix.text.words import WordTokenizer


def test_lstmix_reads_the_pipelines_vectors_from_the_file(tmp_path):
    vectors = {"café": [1.0, -2.0], "new york": [3.0, 4.0], "\n": [5.0, 6.0], "tea": [0.5, 0.25]}
    pipeline = spacy.blank("en")
    for word, vector in vectors.items():
        pipeline.vocab.set_vector(word, np.array(vector))
    pipeline.to_disk(tmp_path / "pipeline")

    write_vectors(str(tmp_path / "pipeline"), tmp_path / "vectors.bin")

    tokenizer = WordTokenizer.fit(["café tea milk"], TextConfig(min_count=1))
    table, found = read_vectors(tmp_path / "vectors.bin", tokenizer)
    read = {tokenizer.vocabulary[row]: table[row].tolist() for row in np.flatnonzero(found)}
    assert read == {"café": [1.0, -2.0], "tea": [0.5, 0.25]}
