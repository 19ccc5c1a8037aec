from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.studies.models import Check, Study
from annotation.studies.serializers.checks import (
    CheckSerializer,
    CheckSummarySerializer,
    NewCheckSerializer,
    PoolConsentSerializer,
)
from annotation.studies.serializers.common import validate_body
from annotation.studies.services import checks
from annotation.studies.services.deletion import delete_check


class CheckViewSet(viewsets.ReadOnlyModelViewSet[Check]):
    """People's checks of descriptions. Nobody is asked before an admin opens the campaign."""

    role = Role.ANALYST
    roles = {"promote": Role.CURATOR}
    queryset = Check.objects.none()

    def get_queryset(self) -> QuerySet[Check]:
        return Check.objects.filter_visible_to(get_authenticated_user(self.request))

    def get_serializer_class(self) -> type[CheckSummarySerializer]:
        return CheckSummarySerializer if self.action == "list" else CheckSerializer

    @extend_schema(request=NewCheckSerializer, responses={201: CheckSerializer})
    def create(self, request: Request) -> Response:
        """Start a check. If an identical one is still active, that one is returned."""
        values, user = validate_body(NewCheckSerializer, request), get_authenticated_user(request)
        study = get_object_or_404(Study.objects.filter_visible_to(user), pk=values.pop("study"))
        return Response(CheckSerializer(checks.start_check(study, user, **values)).data, status=201)

    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a check in which nobody has voted, and withdraw its questions."""
        delete_check(self.get_object(), get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(request=PoolConsentSerializer)
    @action(detail=True, methods=["post"])
    def consent(self, request: Request, pk: str) -> Response:
        """As the data set's owner, let curators put these texts into the pool, or withdraw the consent."""
        checks.set_consent(
            check := self.get_object(),
            get_authenticated_user(request),
            validate_body(PoolConsentSerializer, request)["given"],
        )
        return Response(CheckSerializer(check).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def promote(self, request: Request, pk: str) -> Response:
        """Put the description into the pool, with the verdicts as real-text samples."""
        checks.promote_check(check := self.get_object(), get_authenticated_user(request))
        return Response(CheckSerializer(check).data)
