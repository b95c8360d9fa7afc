"""A toy task that a tiny network learns in a second: is a sentence about sport or about food?"""

import json
import random

TOPICS = {
    "sport": ["goal", "match", "team", "coach", "league", "striker", "referee", "stadium", "tennis", "score"],
    "food": ["soup", "bread", "cheese", "recipe", "oven", "garlic", "dinner", "spicy", "pasta", "salad"],
}
FILLER = ["the", "a", "was", "very", "we", "it", "today", "really", "and", "of", "with", "good"]

TINY = {"network.hidden_width": 8, "vectors.width": 8, "training.steps": 60, "optimizer.learning_rate": 0.02}
TINY_FLAGS = [word for key, value in TINY.items() for word in ("--set", f"{key}={value}")]


def toy_rows(n_rows, seed=0):
    """Texts and their labels."""
    rng = random.Random(seed)
    labels = [list(TOPICS)[row % 2] for row in range(n_rows)]
    words = [rng.choices(TOPICS[label], k=3) + rng.choices(FILLER, k=rng.randint(2, 9)) for label in labels]
    return [" ".join(rng.sample(row, len(row))) for row in words], labels


def write_rows(path, n_rows=120, seed=0):
    rows = zip(*toy_rows(n_rows, seed), strict=True)
    path.write_text("".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows))
    return path
