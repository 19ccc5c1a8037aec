from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework.pagination import PageNumberPagination


def paginate_rows(
    request: HttpRequest, rows: QuerySet[Any, Any] | Sequence[Any], page_size: int = 50
) -> Page[Any]:
    """Return the page of `rows` that `?page=` selects. Pass it as `page` to ui/pagination.html."""
    return Paginator(rows, page_size).get_page(request.GET.get("page"))


class ApiPagination(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
