"""Searching and paging, as every list on the staff site does them."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

PAGE_SIZE = 50


def search_and_page(
    request: HttpRequest, rows: QuerySet[Any], *searched: str, posted: bool = False
) -> dict[str, Any]:
    """The `page`, newest first, of the rows in which one of the `searched` fields holds `q`.

    A search for an identifier is `posted`: an address is kept by proxies and the browser's history.
    """
    asked = request.POST if posted else request.GET
    search = asked.get("q", "").replace("\0", "").strip()
    return {"page": _page(holding(rows, search, *searched), asked.get("page")), "search": search}


def holding[Row: Model](rows: QuerySet[Row], search: str, *searched: str) -> QuerySet[Row]:
    if not search:
        return rows
    matches = Q()
    for field in searched:
        matches |= Q(**{f"{field}__icontains": search})
    return rows.filter(matches)


def page_of[Row: Model](request: HttpRequest, rows: QuerySet[Row]) -> "Page[Row]":
    return _page(rows, request.GET.get("page"))


def _page[Row: Model](rows: QuerySet[Row], number: str | None) -> "Page[Row]":
    return Paginator(rows.order_by("-pk"), PAGE_SIZE).get_page(number)
