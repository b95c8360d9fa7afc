"""Trains on 90 labelled support tickets, with the default encoder and without, and scores other tickets.

The tickets are made up and model-labelled, so this shows how lstmix works. `docs/results.md` has real data.
"""

import csv
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from lstmix import TextClassifier

MODEL = Path("build/demo/model")
# With typing errors, and words that no ticket has.
SENTENCES = [
    "The courier never showed up with my pakage.",
    "You debited my Mastercard twice.",
    "I forgot my pasword and am locked out.",
]


def read_tickets(name: str) -> tuple[list[str], list[str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def main() -> None:
    texts, labels = read_tickets("tickets.csv")  # A blank label marks an unlabelled text.
    model = TextClassifier(verbose=True).fit(texts, labels)
    model.save(MODEL, overwrite=True)
    plain = TextClassifier(encoder="none").fit(texts, labels)
    svm = make_pipeline(TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5)), LinearSVC())
    svm.fit([text for text, label in zip(texts, labels, strict=True) if label], list(filter(None, labels)))

    test_texts, test_labels = read_tickets("tickets-test.csv")
    print(f"\nAccuracy on {len(test_texts)} other tickets")
    for name, classifier in (("lstmix", model), ("lstmix, no encoder", plain), ("TF-IDF + SVM", svm)):
        print(f"  {name:<19} {classifier.score(test_texts, test_labels):.1%}")
    print()
    for sentence, prediction in zip(SENTENCES, model.classify(SENTENCES), strict=True):
        print(f"  {prediction.label:<10} {prediction.score:4.0%}  {sentence}")
    print(f'\nTry your own:\n  .venv/bin/lstmix predict {MODEL} --text "Can I send this back?"')


if __name__ == "__main__":
    main()
