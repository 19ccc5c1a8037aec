from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.voting.api.common import filter_by_query, validate_data
from annotation.voting.models import Question
from annotation.voting.selectors.questions import (
    get_close_calls,
    get_flagged_questions,
    get_reviewable_questions,
)
from annotation.voting.serializers.questions import (
    QuestionFilterSerializer,
    QuestionSerializer,
    ReviewSerializer,
)
from annotation.voting.services.review import review_question


@extend_schema_view(list=extend_schema(parameters=[QuestionFilterSerializer]))
class QuestionViewSet(viewsets.ReadOnlyModelViewSet[Question]):
    """Questions with their votes and verdicts."""

    role = Role.CURATOR
    queryset = Question.objects.none()
    serializer_class = QuestionSerializer

    def get_queryset(self) -> QuerySet[Question]:
        questions = get_reviewable_questions(get_authenticated_user(self.request)).prefetch_related("votes")
        return filter_by_query(questions, QuestionFilterSerializer, self.request)

    @extend_schema(responses=QuestionSerializer(many=True))
    @action(detail=False, url_path="review")
    def review_queue(self, request: Request) -> Response:
        """The questions that are reported, often skipped or disputed."""
        page = self.paginate_queryset(
            get_flagged_questions(get_authenticated_user(request)).prefetch_related("votes")
        )
        return self.get_paginated_response(QuestionSerializer(page, many=True).data)

    @extend_schema(responses=QuestionSerializer(many=True))
    @action(detail=False, url_path="close-calls")
    def close_calls(self, request: Request) -> Response:
        """The decided questions whose support is below 0.7, such as two votes to one."""
        page = self.paginate_queryset(
            get_close_calls(get_authenticated_user(request)).prefetch_related("votes")
        )
        return self.get_paginated_response(QuestionSerializer(page, many=True).data)

    @extend_schema(request=ReviewSerializer)
    @action(detail=True, methods=["post"])
    def settle(self, request: Request, pk: str) -> Response:
        """Give the verdict, return the question to the crowd, or discard it."""
        question = self.get_object()
        review_question(
            question, get_authenticated_user(request), **validate_data(ReviewSerializer, request.data)
        )
        return Response(QuestionSerializer(question).data)
