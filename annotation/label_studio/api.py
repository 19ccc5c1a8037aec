from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.jobs.serializers import JobSerializer
from annotation.label_studio import serializers
from annotation.label_studio.models import Annotation, Outcome
from annotation.label_studio.selectors.annotations import (
    add_display_fields,
    get_accounts,
    get_held_annotations,
)
from annotation.label_studio.selectors.status import get_projects_with_counts, get_status
from annotation.label_studio.services.campaigns import send_campaign
from annotation.label_studio.services.connection import check_connection, clear_connection, save_connection
from annotation.label_studio.services.imports import import_export_file
from annotation.label_studio.services.retractions import resolve_held_retractions
from annotation.label_studio.services.sync_jobs import start_sync_job
from annotation.voting.services.workers import link_account
from inference.errors import InputError


class AdminView(generics.GenericAPIView[Any]):
    role = Role.ADMIN

    def get_validated_data(self) -> dict[str, Any]:
        serializer = self.get_serializer(data=self.request.data)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class ConnectionView(AdminView):
    serializer_class = serializers.LabelStudioConnectionSerializer

    def get_resource(self) -> dict[str, Any]:
        return dict(self.get_serializer(get_status()).data)

    def get(self, request: Request) -> Response:
        """The connection to Label Studio, and the result of its last sync."""
        return Response(self.get_resource())

    def put(self, request: Request) -> Response:
        """Test an address and a token, and save them if they work."""
        save_connection(**self.get_validated_data())
        return self.get(request)

    def delete(self, request: Request) -> Response:
        """Remove the address and the token. Votes are kept."""
        clear_connection()
        return Response(status=204)


class ConnectionCheckView(AdminView):
    serializer_class = serializers.LabelStudioConnectionSerializer

    @extend_schema(request=None)
    def post(self, request: Request) -> Response:
        """Test the saved connection. A failure is a 400 that gives the remedy."""
        check_connection()
        return Response(self.get_serializer(get_status()).data)


class SendCampaignView(AdminView):
    serializer_class = serializers.LabelStudioSendSerializer

    @extend_schema(responses={204: None})
    def post(self, request: Request) -> Response:
        """Move a campaign's voting to Label Studio."""
        send_campaign(self.get_validated_data()["campaign"], get_authenticated_user(request))
        return Response(status=204)


class SyncView(AdminView):
    serializer_class = serializers.LabelStudioSyncSerializer

    @extend_schema(responses={202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Sync now. The job's result is the report."""
        job = start_sync_job(get_authenticated_user(request), **self.get_validated_data())
        return Response(JobSerializer(job).data, status=202)


class ImportView(AdminView):
    serializer_class = serializers.LabelStudioExportSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(responses=serializers.LabelStudioReportSerializer)
    def post(self, request: Request) -> Response:
        """Record the votes in a JSON export of a project that Differentia made."""
        return Response({"counts": import_export_file(self.get_validated_data()["file"]).to_dict()["counts"]})


class DeletionDecisionView(AdminView):
    serializer_class = serializers.LabelStudioDecisionSerializer

    def post(self, request: Request) -> Response:
        """Retract or keep the votes of deletions that are waiting."""
        data = self.get_validated_data()
        count = resolve_held_retractions(
            data["annotations"], get_authenticated_user(request), retract=data["retract"]
        )
        return Response({"decided": count})


class ProjectListView(generics.ListAPIView[Any]):
    """The projects that Differentia keeps in Label Studio."""

    role = Role.ADMIN
    queryset = get_projects_with_counts()
    serializer_class = serializers.LabelStudioProjectSerializer


class DeletionListView(generics.ListAPIView[Any]):
    """Deleted annotations whose votes count until an admin decides."""

    role = Role.ADMIN
    queryset = add_display_fields(get_held_annotations())
    serializer_class = serializers.LabelStudioAnnotationSerializer


@extend_schema(parameters=[OpenApiParameter("outcome", enum=Outcome.values)])
class AnnotationListView(generics.ListAPIView[Any]):
    """The outcome of each annotation."""

    role = Role.ADMIN
    queryset = add_display_fields(Annotation.objects.all())
    serializer_class = serializers.LabelStudioAnnotationSerializer

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        outcome = self.request.query_params.get("outcome")
        if outcome and outcome not in Outcome.values:
            raise InputError(f"Parameter 'outcome' must be one of {', '.join(Outcome.values)}.")
        return queryset.filter(outcome=outcome) if outcome else queryset


class AccountListView(generics.ListAPIView[Any]):
    """The Label Studio accounts that have voted, each with the user that it is linked to."""

    role = Role.ADMIN
    queryset = get_accounts().order_by("pk")
    serializer_class = serializers.LabelStudioAccountSerializer


class AccountLinkView(AdminView):
    queryset = get_accounts()
    serializer_class = serializers.LabelStudioAccountSerializer

    def put(self, request: Request, pk: int) -> Response:
        """Link an account to a user, so that both count as one voter. It cannot be undone."""
        link_account(self.get_object(), self.get_validated_data()["worker"])
        return Response(self.get_serializer(self.get_object()).data)
