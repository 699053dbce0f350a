"""The web process: pages, sockets, and the heartbeat by which outages are measured."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyplatform.settings")
_pages = get_asgi_application()

from studyplatform.play.live.heartbeat import start_heartbeat  # noqa: E402 (needs the models)
from studyplatform.portal.sockets.routing import sockets  # noqa: E402

start_heartbeat()
application = ProtocolTypeRouter({"http": _pages, "websocket": sockets})
