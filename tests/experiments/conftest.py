import csv

import pytest

from tests.toy import toy_rows, write_rows


@pytest.fixture
def inputs(tmp_path):
    """The arguments for toy data and a recipe of a few steps, which no command counts as set by hand."""
    (tmp_path / "more.txt").write_text("\n".join(toy_rows(40, seed=1)[0]))
    (tmp_path / "tiny.toml").write_text(
        "vectors.source = 'word2vec'\ntraining.refit = false\n"
        "network.hidden_width = 4\nvectors.width = 4\nvectors.epochs = 1\nteacher.weight = 0\n"
        "teacher.blend = false\ntraining.steps = 3\ntraining.eval_every = 2\ntraining.dev_share = 0.25\n"
        "optimizer.learning_rate = 0.05\n"
    )
    data = write_rows(tmp_path / "train.jsonl", 48)
    return [data, "--unlabeled", tmp_path / "more.txt", "--config", tmp_path / "tiny.toml", "--device", "cpu"]


@pytest.fixture
def read_csv():
    def read(path):
        with path.open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def word2vec_seeds(monkeypatch):
    """The seed of each word2vec training since the test began."""
    from lstmix.training import vectors

    seeds, real = [], vectors.train_word2vec

    def counting(*args, **options):
        seeds.append(options["seed"])
        return real(*args, **options)

    monkeypatch.setattr(vectors, "train_word2vec", counting)
    return seeds


@pytest.fixture
def interrupt(monkeypatch):
    """`interrupt(module, n)` presses Ctrl-C as that module starts its n-th training."""

    def arrange(module, number):
        real, calls = module.train, iter(range(1, 1_000))

        def train(*args, **options):
            if next(calls) == number:
                raise KeyboardInterrupt
            return real(*args, **options)

        monkeypatch.setattr(module, "train", train)

    return arrange
