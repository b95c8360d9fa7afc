import re
from pathlib import Path

from lstmix.config.loading import flatten
from lstmix.config.schema import Config

ROOT = Path(__file__).parent.parent


def test_the_settings_page_gives_every_default():
    rows = re.findall(
        r"^\| `(\w+\.[\w.]+)` \| (.+?) \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE
    )
    defaults = {key: str(value).lower() for key, value in flatten(Config().model_dump(mode="json"))}
    assert {key: "none" if value == "sized" else value for key, value in rows} == defaults
