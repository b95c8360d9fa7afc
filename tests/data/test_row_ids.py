import pandas as pd
import pytest

from lstmix import LstmixError
from lstmix.data import ReadOptions
from lstmix.data.row_ids import read_with_ids

NUMBERS = ["007", "8", "9"]


def ids_of(path, id_column=None):
    data, ids = read_with_ids(path, ReadOptions(), "single-label", id_column)
    return ids and (ids.name, [ids.by_place[place] for place in data.places])


def table(**columns):
    return pd.DataFrame({"text": ["soup", "no label", "goal"], "label": ["food", None, "sport"], **columns})


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"customer_id": [1, 2, 3], "Ticket ID": NUMBERS}, "Ticket ID"),
        ({"Issue id": [1, 2, 3], "Issue key": NUMBERS, "Description": ["a", "b", "c"]}, "Issue key"),
        ({"id": [1, 2, 3], "number": NUMBERS}, "number"),
        ({"number": [1, 1, 1], "id": NUMBERS}, "id"),
        ({"card_number": NUMBERS, "user id": NUMBERS, "api_key": NUMBERS}, None),
        ({"Number": ["5550100123", "5550100124", "5550100125"]}, None),
        ({"id": ["a@example.org", "b@example.org", "c@example.org"]}, None),
        ({"ticket": ["my card is lost", "the pin is 1234", "call me back"]}, None),
    ],
)
def test_only_a_rows_own_id_is_taken_unasked(tmp_path, columns, expected):
    table(**columns).to_csv(tmp_path / "rows.csv", index=False)
    assert ids_of(tmp_path / "rows.csv") == (expected and (expected, ["007", "9"]))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_a_named_column_is_read_from_any_format(tmp_path, suffix):
    path = tmp_path / f"rows.{suffix}"
    rows = table(id=NUMBERS, Order=[71, 72, 73])
    if suffix == "jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        (rows.to_excel if suffix == "xlsx" else rows.to_parquet)(path, index=False)
    assert ids_of(path, "order") == ("Order", ["71", "73"])
    with pytest.raises(LstmixError, match=r"no column 'sku'.*'Order'"):
        ids_of(path, "sku")
