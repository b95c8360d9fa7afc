"""From files, or values in memory, to texts and labels. Nothing here imports torch.

The readers of files are not among these names, which keeps them out of a `Predictor`'s start-up.
"""

from lstmix.data.checks import check_dataset
from lstmix.data.dataset import Dataset
from lstmix.data.entities import EntityPair, TaggedText, entity_pair
from lstmix.data.labels import Answer, Label, labels_in, match_labels
from lstmix.data.memory import as_labels, as_texts, dataset_from
from lstmix.data.options import ReadOptions

__all__ = [
    "Answer",
    "Dataset",
    "EntityPair",
    "Label",
    "ReadOptions",
    "TaggedText",
    "as_labels",
    "as_texts",
    "check_dataset",
    "dataset_from",
    "entity_pair",
    "labels_in",
    "match_labels",
]
