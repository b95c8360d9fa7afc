"""The Python interface: scikit-learn estimators over the jobs in `api`.

Pickles from earlier releases look for the estimators here.
"""

from lstmix.estimators.classifiers import RelationClassifier, TextClassifier
from lstmix.estimators.functions import compare, load

__all__ = ["RelationClassifier", "TextClassifier", "compare", "load"]
