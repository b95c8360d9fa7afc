import json

import pytest


@pytest.fixture
def command(call_cli):
    """Runs a command that must succeed."""

    def run(*args):
        result = call_cli(*args)
        assert result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def printed(command):
    """The JSON lines that a command prints."""

    def run(*args):
        return [json.loads(line) for line in command(*args).stdout.splitlines()]

    return run
