"""Where the dashboard listens, and what a bad `--bind` is told."""

import socket
from types import SimpleNamespace

import pytest

from volley.errors import BadInput
from volley.web.address import is_loopback_only, listen, url_of


def test_a_server_on_every_interface_still_goes_by_loopback_alone():
    everywhere = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 8000))
    assert url_of(everywhere, "t") == "http://127.0.0.1:8000/?token=t"
    assert not is_loopback_only(everywhere)


@pytest.mark.parametrize(
    "address", ["", "8000", ":80", "localhost:", "localhost:70000", "some name:80", "[::1]:80"]
)
def test_a_bad_address_gets_one_message(command, tmp_path, address):
    code, stdout, stderr = command("ui", tmp_path, "--wait", "--bind", address)
    assert (code, stdout, stderr.count("\n")) == (2, "", 1) and "Write HOST:PORT" in stderr


def test_a_host_that_is_not_known_is_explained(monkeypatch):
    def unknown(address):
        raise OSError(socket.EAI_NONAME, f"Name not known (while attempting to bind on {address})")

    monkeypatch.setattr(socket, "create_server", unknown)
    with pytest.raises(BadInput, match=r"^--bind site.invalid:80: Name not known\. Choose another"):
        listen("site.invalid:80")


def test_a_port_that_is_taken_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BadInput, match="in use"):
        listen(f"localhost:{taken.getsockname()[1]}")
