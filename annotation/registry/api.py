from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.registry import services
from annotation.registry.export import build_export_response
from annotation.registry.models import ModelVersion
from annotation.registry.serializers import RoleSerializer, VersionSerializer


class VersionViewSet(viewsets.ReadOnlyModelViewSet[ModelVersion]):
    """Trained model versions, newest first. A role with no active version uses its base model."""

    role = Role.ADMIN
    roles = {"list": Role.ANALYST, "retrieve": Role.ANALYST}
    queryset = ModelVersion.objects.all()
    serializer_class = VersionSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def promote(self, request: Request, pk: str) -> Response:
        """Make this version active, whatever the gate said."""
        services.promote_version(version := self.get_object(), get_authenticated_user(request))
        return Response(VersionSerializer(version).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="roll-back")
    def roll_back(self, request: Request, pk: str) -> Response:
        """Replace this version, which must be active, by the model that was active before it."""
        services.roll_back_version(version := self.get_object(), get_authenticated_user(request))
        return Response(VersionSerializer(version).data)

    @extend_schema(request=RoleSerializer, responses={204: None})
    @action(detail=False, methods=["post"], url_path="use-base")
    def use_base(self, request: Request) -> Response:
        """Return a role to its base model."""
        (serializer := RoleSerializer(data=request.data)).is_valid(raise_exception=True)
        services.use_base_model(serializer.validated_data["role"], get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(responses={(200, "application/x-tar"): OpenApiTypes.BINARY})
    @action(detail=True)
    def export(self, request: Request, pk: str) -> StreamingHttpResponse:
        """A tar file of a standard Hugging Face model directory, with a model card."""
        return build_export_response(self.get_object())
