import os
import shutil
import sys

from lstmix.text import skip_gram
from tests.programs import output_of

LEARN = """
import numpy as np
from lstmix.text.sequences import Sequences
from skip_gram import SkipGram

model = SkipGram(np.array([1, 1, 10**6]), 4, 2, np.random.default_rng(0))
before = model.vectors.copy()
model.learn(Sequences.of([[0, 1] * 9]), 0.1)
print((model.vectors != before).any())
"""


def test_words_are_learned_where_no_cache_can_be_written(tmp_path):
    shutil.copy(skip_gram.__file__, tmp_path)
    # A file in a folder's place stops even root, whom permissions do not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert output_of(sys.executable, "-c", LEARN, cwd=tmp_path, env=os.environ | homes) == "True\n"
