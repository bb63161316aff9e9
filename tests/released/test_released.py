"""The interface of the last release still holds. It may grow, but nothing in it may change."""

import pytest

from interface import HERE, TOPICS, record, unpack_machine


def assert_kept(path, lines):
    released, now = path.read_text(encoding="utf-8").splitlines(), list(lines)
    assert released
    lost = [f"- {line}" for line in released if line not in now]
    new = [f"+ {line}" for line in now if line not in released]
    assert not lost, "\n".join([f"{path.name} no longer holds:", *lost, *new])


@pytest.mark.parametrize("topic", TOPICS)
def test_released_interface_is_kept(topic, tmp_path):
    unpack_machine(tmp_path)
    assert_kept(HERE / "expected" / f"{topic.__name__}.txt", topic(tmp_path))


def test_recording_keeps_the_released_files(tmp_path):
    assert_kept(HERE / "machine.txt", record(unpack_machine(tmp_path), tmp_path))
