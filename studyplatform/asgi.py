"""The web process: pages, sockets, the API, and the heartbeat by which outages are measured."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyplatform.settings")
_pages = get_asgi_application()

from studyplatform.api import serving as api  # noqa: E402 (these need the models)
from studyplatform.play.live.heartbeat import start_heartbeat  # noqa: E402
from studyplatform.portal.sockets.consumer import sockets  # noqa: E402
from studyplatform.server.bodies import limit_bodies  # noqa: E402
from studyplatform.server.metrics import count_sockets, measure_requests  # noqa: E402

start_heartbeat()
_http = measure_requests(limit_bodies(api.in_front_of(_pages)))
application = ProtocolTypeRouter({"http": _http, "websocket": count_sockets(sockets)})
