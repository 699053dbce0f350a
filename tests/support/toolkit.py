"""The real `arc-agi` toolkit, only ever offline or pointed at loopback."""

import logging
import threading
from contextlib import contextmanager

from arc_agi import Arcade, OperationMode
from arc_agi.server import create_app
from werkzeug.serving import make_server

_QUIET = logging.getLogger("tests.toolkit")
_QUIET.disabled = True
logging.getLogger("werkzeug").setLevel(logging.ERROR)


def arcade(url, key, mode, folder):
    assert url.startswith("http://127.0.0.1:")
    return Arcade(key, url, OperationMode(mode), str(folder), str(folder / "recordings"), _QUIET)


@contextmanager
def toolkit_server(games_folder):
    """Yields the address of the toolkit's own server, in a thread of this process."""
    app, _ = create_app(arcade("http://127.0.0.1:1", "unused", "offline", games_folder))
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
