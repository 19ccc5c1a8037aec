from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.studies.models import Feedback, Study
from annotation.studies.serializers.common import validate_body
from annotation.studies.serializers.feedback import (
    DeletedFeedbackSerializer,
    FeedbackFilterSerializer,
    FeedbackSerializer,
    NewFeedbackSerializer,
    SavedFeedbackSerializer,
)
from annotation.studies.services.feedback import delete_feedback, save_feedback


class FeedbackViewSet(viewsets.ReadOnlyModelViewSet[Feedback]):
    """Analysts' feedback on the descriptions of the studies that you can read."""

    role = Role.ANALYST
    queryset = Feedback.objects.none()
    serializer_class = FeedbackSerializer

    def get_queryset(self) -> QuerySet[Feedback]:
        (filters := FeedbackFilterSerializer(data=self.request.query_params)).is_valid(raise_exception=True)
        return Feedback.objects.filter_visible_to(get_authenticated_user(self.request)).filter(
            **filters.validated_data
        )

    @extend_schema(parameters=[FeedbackFilterSerializer])
    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return super().list(request, *args, **kwargs)

    @extend_schema(request=NewFeedbackSerializer, responses={200: SavedFeedbackSerializer})
    def create(self, request: Request) -> Response:
        """Accept, reword or reject a description. This replaces your earlier feedback and consent."""
        values, user = validate_body(NewFeedbackSerializer, request), get_authenticated_user(request)
        study = get_object_or_404(Study.objects.filter_visible_to(user), pk=values.pop("study"))
        feedback, trained_versions = save_feedback(study, user, **values)
        return Response(
            SavedFeedbackSerializer({"feedback": feedback, "trained_versions": trained_versions}).data
        )

    @extend_schema(responses={200: DeletedFeedbackSerializer})
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete your feedback, and with it any training data."""
        return Response(
            {"trained_versions": delete_feedback(self.get_object(), get_authenticated_user(request))}
        )
