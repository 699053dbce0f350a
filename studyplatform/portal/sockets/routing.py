from channels.routing import URLRouter
from django.urls import path, re_path

from studyplatform.portal.sockets.consumer import NowhereConsumer, PlayConsumer

sockets = URLRouter(
    [
        path("ws/play/<slug:run_token>/", PlayConsumer.as_asgi()),  # type: ignore[arg-type,list-item]
        re_path("", NowhereConsumer.as_asgi()),  # type: ignore[arg-type,list-item]
    ]
)
