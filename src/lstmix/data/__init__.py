"""From files, or values in memory, to texts and labels. Nothing here imports torch."""

from lstmix.data.checks import check_dataset
from lstmix.data.dataset import Dataset
from lstmix.data.entities import EntityPair, TaggedText, entity_pair
from lstmix.data.labels import Answer, Label, labels_in, match_labels
from lstmix.data.memory import as_labels, as_texts, dataset_from
from lstmix.data.options import ReadOptions
from lstmix.data.reading import read_dataset, read_unlabeled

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
    "read_dataset",
    "read_unlabeled",
]
