import copy
import json
from urllib.request import urlopen

from prometheus_client.parser import text_string_to_metric_families

from tests.api.test_calibrate import with_strays
from tests.server.conftest import serving


def test_a_calibrated_model_is_served_by_its_rule_and_counted_without_its_texts(classifier, server, tmp_path):
    copy.copy(classifier).calibrate(*with_strays(400, 5), 0.95, "other").save(tmp_path / "ruled")
    texts = ["goal match team secret", "the a was", "soup bread cheese"]
    with serving(tmp_path / "ruled", {}, "--log", tmp_path / "log.jsonl") as ruled:
        _, answer = ruled.ask("/predict", {"texts": texts})
        assert ruled.ask("/predict", {"secret": 1})[0] == 422
        assert ruled.ask("/secret")[0] == 404
        _, details = ruled.ask("/model")
        with urlopen(f"{ruled.url}metrics") as response:
            header = response.headers["X-Model-Version"]
            page = response.read().decode()

    assert [each["label"] for each in answer["predictions"]] == ["sport", None, "food"]
    assert details["rule"]["precision"] == 0.95
    assert answer["model_version"] == details["version"] == header != server.ask("/model")[1]["version"]
    counts = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert counts["lstmix_predictions_total", "sport"] == counts["lstmix_unanswered_total",] == 1
    assert counts["lstmix_requests_total", "/predict", "422"] == 1
    assert counts["lstmix_requests_total", "other", "404"] == 1
    log = (tmp_path / "log.jsonl").read_text()
    first, second = map(json.loads, log.splitlines())
    assert (first["predictions"], second["status"]) == (answer["predictions"], 422)
    assert "secret" not in log + page
