"""Does what a message says, as a user would."""

import json
import re

import pytest

import lstmix


def options_in(message):
    """The keyword arguments that a message names with a value."""
    pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*"|True)', message)
    assert pairs, message
    return {name: value == "True" or json.loads(value) for name, value in pairs}


def followed(path, words):
    """What `inspect` finds, and what it finds with the option named by the warning that has `words`."""
    before = lstmix.inspect(path)
    (warning,) = [each for each in before.warnings if words in each]
    after = lstmix.inspect(path, **options_in(warning))
    assert warning not in after.warnings
    return before, after


def readings(path, words, **options):
    """What `inspect` finds with each of the options that its refusal names."""
    with pytest.raises(lstmix.LstmixError, match=words) as caught:
        lstmix.inspect(path, **options)
    offers = str(caught.value).split(", pass ")[1:]
    return [lstmix.inspect(path, **options, **options_in(offer)) for offer in offers]
