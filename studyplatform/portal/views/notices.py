from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def notice(request: HttpRequest, name: str, status: int = 200) -> HttpResponse:
    """A page that tells a visitor why they cannot go on, and what to do about it."""
    return render(request, f"portal/notices/{name}.html", status=status)
