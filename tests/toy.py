"""A toy task that a tiny network learns in a second: is a sentence about sport or about food?"""

import json
import random

TOPICS = {
    "sport": ["goal", "match", "team", "coach", "league", "striker", "referee", "stadium", "tennis", "score"],
    "food": ["soup", "bread", "cheese", "recipe", "oven", "garlic", "dinner", "spicy", "pasta", "salad"],
}
FILLER = ["the", "a", "was", "very", "we", "it", "today", "really", "and", "of", "with", "good"]

SMALL = {"network.hidden_width": 8, "vectors.width": 8, "training.steps": 60, "optimizer.learning_rate": 0.02}
# Whole words, no encoder, and one set of held-out rows: the quickest kind of run.
TINY = SMALL | {"vectors.source": "word2vec", "training.dev_share": 0.1, "training.refit": False}
# With no linear model in the blend, a score is the network's own.
NETWORK_ALONE = TINY | {"teacher.blend": False}


# A network that has next to no time to learn, and so gains from the encoder's second opinion.
BARELY_TRAINED = SMALL | {"vectors.source": "random", "training.steps": 4, "training.refit": False}


def as_flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


TINY_FLAGS = as_flags(TINY)


def toy_rows(n_rows, seed=0):
    """Texts and their labels."""
    rng = random.Random(seed)
    labels = [list(TOPICS)[row % 2] for row in range(n_rows)]
    words = [rng.choices(TOPICS[label], k=3) + rng.choices(FILLER, k=rng.randint(2, 9)) for label in labels]
    return [" ".join(rng.sample(row, len(row))) for row in words], labels


def sparse_rows(n_rows, seed=0):
    """Each text has one word of its topic, so a few rows show a model only some of those words."""
    rng = random.Random(seed)
    labels = [list(TOPICS)[row % 2] for row in range(n_rows)]
    words = [[rng.choice(TOPICS[label]), *rng.choices(FILLER, k=rng.randint(2, 7))] for label in labels]
    return [" ".join(rng.sample(row, len(row))) for row in words], labels


def long_rows(n_rows, seed=0):
    """Texts of about a thousand characters."""
    texts, labels = toy_rows(n_rows, seed)
    return [" ".join([text] * (1_000 // len(text))) for text in texts], labels


def many_class_rows(n_rows, seed=0):
    texts, _ = toy_rows(n_rows, seed)
    return texts, [f"class {row % 40}" for row in range(n_rows)]


def german_rows(n_rows, seed=0):
    rng = random.Random(seed)
    subjects = {"Rechnung": "Meine Rechnung", "Versand": "Meine Lieferung"}
    complaints = ["ist leider noch nicht angekommen", "war schon wieder falsch", "fehlt seit einer Woche"]
    labels = [list(subjects)[row % 2] for row in range(n_rows)]
    texts = [f"{subjects[label]} {rng.choice(complaints)}, bitte helfen Sie mir." for label in labels]
    return [f"{text} Kunde {row}" for row, text in enumerate(texts)], labels


def multi_label_rows(n_rows, seed=0):
    """Texts about both topics, one or neither, and their lists of labels."""
    rng = random.Random(seed)
    labels = [[label for label in sorted(TOPICS) if rng.random() < 0.5] for _ in range(n_rows)]
    words = [
        [w for label in row for w in rng.choices(TOPICS[label], k=2)] + rng.choices(FILLER, k=4)
        for row in labels
    ]
    return [" ".join(rng.sample(row, len(row))) for row in words], labels


def relation_rows(n_rows, seed=0):
    """Each text has both verbs, so only the entities' places tell the label."""
    rng, texts, labels = random.Random(seed), [], []
    for _ in range(n_rows):
        clauses = [
            [rng.choice(TOPICS["food"]), verb, rng.choice(TOPICS["sport"])] for verb in ("causes", "meets")
        ]
        marked, (first, second) = rng.choice(clauses), rng.sample(["e1", "e2"], 2)
        marked[0], marked[2] = f"<{first}>{marked[0]}</{first}>", f"<{second}>{marked[2]}</{second}>"
        texts.append(" and ".join(" ".join(clause) for clause in rng.sample(clauses, 2)))
        labels.append(f"Cause({first},{second})" if marked[1] == "causes" else "Other")
    return texts, labels


def write_rows(path, n_rows=120, seed=0, make=toy_rows):
    rows = zip(*make(n_rows, seed), strict=True)
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    return path
