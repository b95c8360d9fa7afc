import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from lstmix.export.conversion import export
from lstmix.model.folder import save_model
from tests.toy import toy_rows

JOB = Path(__file__).parents[1] / "examples" / "spark_predict.py"


@pytest.mark.skipif(not shutil.which("java"), reason="needs Java")
def test_the_spark_job_labels_as_predict_does(classifier, call_cli, tmp_path):
    pytest.importorskip("pyspark")
    model, rows, by_spark, by_cli = (tmp_path / name for name in ("m", "in.parquet", "out", "out.parquet"))
    save_model(export(classifier._model, int8=True), model)
    texts = [None, "", *toy_rows(200, seed=4)[0]]
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_parquet(rows)

    local = {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run([sys.executable, JOB, model, rows, by_spark], check=True, env=os.environ | local)
    assert call_cli("predict", model, rows, "--output", by_cli).returncode == 0

    labels = pd.read_parquet(by_spark).sort_values("id")["predicted_label"].tolist()
    assert labels == pd.read_parquet(by_cli)["predicted_label"].tolist()
    assert set(labels) == {"food", "sport"}
