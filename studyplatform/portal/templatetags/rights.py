from django import template
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from studyplatform.studies.models import Participant

register = template.Library()


@register.simple_tag
def private_link(request: HttpRequest, participant: Participant) -> str:
    path = reverse("portal:my_data", args=[participant.rights_token])
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
