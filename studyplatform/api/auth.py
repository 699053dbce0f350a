from django.http import HttpRequest
from ninja.security import APIKeyHeader

from studyplatform.agents.denials import BadKey
from studyplatform.agents.live.gate import get_gate
from studyplatform.agents.models import ApiKey


class KeyRequest(HttpRequest):
    auth: ApiKey


class KeyAuth(APIKeyHeader):
    param_name = "X-API-Key"

    def __init__(self, *, afresh: bool = True, counted: bool = True) -> None:
        self._afresh, self._counted = afresh, counted
        super().__init__()

    async def authenticate(self, request: HttpRequest, key: str | None) -> ApiKey:
        if not key:
            raise BadKey("Send your key in the X-API-Key header.")
        return await get_gate().admit(key, afresh=self._afresh, counted=self._counted)
