import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import PATIENCE
from psro_runs import API_KEY, FOLD_JACKS, completion


@pytest.fixture
def endpoint(monkeypatch):
    """Serves the responses in its `script` and then its `provider`'s, and records requests."""
    pytest.importorskip("openai")
    over = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append((self.path, self.headers["Authorization"], body))
            server.headers.append(str(self.headers))
            step = server.script.pop(0) if server.script else server.provider(body)
            if step == "hang":
                over.wait(PATIENCE)
                return
            self.send_response(step[0])
            for header in step[1].items():
                self.send_header(*header)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(step[2]).encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.asked, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
    server.headers, server.provider = [], lambda _: completion(f"```python\n{FOLD_JACKS}```")
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv("MOCK_KEY", API_KEY)
    yield server
    over.set()
    server.shutdown()
    server.server_close()
