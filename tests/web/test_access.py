"""Who may use the dashboard."""

import asyncio
import socket

import pytest
from aiohttp import CookieJar
from aiohttp.test_utils import TestClient, TestServer

from dashboard_runs import new_run, served
from other_user import as_nobody, needs_root
from volley.runtime.pause import is_paused
from volley.web.server import application
from watched_runs import pretend_live

REQUESTS = """
    for method, path in ("GET", "/runs"), ("POST", "/runs/0/ask/games"), ("GET", "/health"):
        connection = http.client.HTTPConnection("127.0.0.1", arguments[0])
        connection.request(method, path, "{}")
        print(connection.getresponse().status)
"""


@needs_root
def test_on_loopback_another_user_gets_nothing_but_the_health_check(tmp_path):
    with served(new_run(tmp_path / "run")) as client:
        assert as_nobody(REQUESTS, client.port) == ["403", "403", "200"]
        assert client.fetch("/runs")[0] == 200
        if socket.has_dualstack_ipv6():  # Some clients reach IPv4 through an IPv6 socket.
            with socket.create_connection(("::ffff:127.0.0.1", client.port)) as mapped:
                mapped.sendall(b"GET /runs HTTP/1.0\r\nHost: localhost\r\n\r\n")
                assert b" 200 " in mapped.recv(64)


def test_with_a_token_only_the_link_and_the_cookie_that_it_sets_are_admitted(tmp_path):
    async def statuses(*paths):
        app = application([new_run(tmp_path / "run")], "127.0.0.1", "right", loopback=False)
        async with TestClient(TestServer(app), cookie_jar=CookieJar(unsafe=True)) as browser:
            return [(await browser.get(path)).status for path in paths]

    paths = "/health", "/", "/runs", "/?token=wrong", "/?token=é", "/runs", "/?token=right", "/runs"
    assert asyncio.run(statuses(*paths)) == [200, 403, 403, 403, 403, 403, 200, 200]


@pytest.mark.parametrize("loopback", [True, False])
def test_a_change_needs_the_token_itself_and_not_just_the_user_or_the_cookie(tmp_path, loopback):
    pretend_live(run := new_run(tmp_path / "run"))

    async def outcomes(*tokens):
        app = application([run], "127.0.0.1", "right", loopback=loopback)
        async with TestClient(TestServer(app), cookie_jar=CookieJar(unsafe=True)) as browser:
            await browser.get("/?token=right")
            for token in tokens:
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                response = await browser.post("/runs/0/pause", headers=headers)
                seen.append((response.status, is_paused(run)))

    seen = []
    asyncio.run(outcomes("", "wrong", "right"))
    assert seen == [(403, False), (403, False), (200, True)]
