import pytest

from lstmix.data import ReadOptions
from lstmix.data.reading import read_dataset


@pytest.fixture
def write(tmp_path):
    """Writes text, exactly as given, or bytes."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    return lambda name, content, **options: read_dataset(write(name, content), ReadOptions(**options))
