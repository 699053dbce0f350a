"""Searching and paging, as every list on the staff site does them."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50


def search_and_page(request: HttpRequest, rows: QuerySet[Any], *searched: str) -> dict[str, Any]:
    """The `page`, newest first, of the rows in which one of the `searched` fields holds `?q=`."""
    if search := request.GET.get("q", "").replace("\0", "").strip():
        matches = Q()
        for field in searched:
            matches |= Q(**{f"{field}__icontains": search})
        rows = rows.filter(matches)
    page = Paginator(rows.order_by("-pk"), PAGE_SIZE).get_page(request.GET.get("page"))
    return {"page": page, "search": search}
