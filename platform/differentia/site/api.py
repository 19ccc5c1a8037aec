from functools import cache
from typing import Any

from django.http import HttpResponse
from django.utils.encoding import force_bytes
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.request import Request

from annotation.accounts.access import PUBLIC, RolePermission
from differentia.site.api_schema import get_schema


class SchemaView(SpectacularAPIView):
    permission_classes = [RolePermission]
    role = PUBLIC

    @extend_schema(exclude=True)
    def get(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        renderer = request.accepted_renderer
        headers = {"Content-Disposition": f'inline; filename="Differentia.{renderer.format}"'}
        return HttpResponse(
            _render_schema(renderer.format), content_type=renderer.media_type, headers=headers
        )


@cache
def _render_schema(file_format: str) -> bytes:
    renderer = OpenApiJsonRenderer() if file_format == "json" else OpenApiYamlRenderer()
    return force_bytes(renderer.render(get_schema(), renderer_context={}))


class ReferenceView(SpectacularSwaggerSplitView):
    permission_classes = [RolePermission]
    role = PUBLIC
    template_name = "site/api_reference.html"
