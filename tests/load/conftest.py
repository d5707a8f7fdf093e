from itertools import count

import pytest

from leakaudit.load.readers import base, frames, parquet, text


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a new file."""
    numbers = count()

    def save(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    """Makes a table of a few hundred rows span many chunks, and outgrow the sample."""
    monkeypatch.setattr(base, "_CHUNK_ROWS", 40)
    monkeypatch.setattr(text, "_HEAD_BYTES", 256)
    monkeypatch.setattr(frames, "SAMPLE_ROWS", 30)
    monkeypatch.setattr(parquet, "SAMPLE_ROWS", 30)
