import numpy as np

from benchmarks.imdb_films import dev_half

N_FILMS = 200
FILMS = np.repeat(np.arange(N_FILMS), 3)
TEXTS = [f"the film with actor{film} and actress{film}" for film in FILMS]


def test_no_film_is_in_both_halves_and_each_half_has_half_of_each_label():
    targets = FILMS % 2 == 0
    is_dev = dev_half(TEXTS, targets)
    assert set(FILMS[is_dev]).isdisjoint(FILMS[~is_dev])
    assert np.bincount(targets[is_dev]).tolist() == [150, 150]
