"""The `Host` header, by which a web page that has pointed its name at this machine gives itself away."""

import pytest

from tests.server.client import read
from tests.server.conftest import serving


def ask_as(server, host):
    with server.connect() as connection:
        connection.request("POST", "/predict", b'{"texts": ["soup"]}', {"Host": host})
        return read(connection)


@pytest.mark.parametrize("host", ["localhost", "LocalHost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_this_machines_own_names_are_answered(server, host):
    assert ask_as(server, host)[0] == 200


@pytest.mark.parametrize("host", ["site.example:8000", "localhost.example", "127.0.0.1.example", "[", ""])
def test_any_other_name_is_refused(server, host):
    status, problem = ask_as(server, host)
    assert status == 403
    assert "--allow-host" in problem["detail"]


def test_a_proxys_name_can_be_allowed(model_folder):
    with serving(model_folder, {}, "--allow-host", "Models.example") as server:
        assert ask_as(server, "models.example:443")[0] == 200
        assert ask_as(server, "localhost")[0] == 200
        assert ask_as(server, "site.example")[0] == 403
