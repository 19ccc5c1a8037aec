from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.jobs.serializers import JobSerializer
from annotation.pool.models import Idea
from annotation.pool.serializers import (
    BrainstormSerializer,
    IdeaDecisionSerializer,
    IdeaSerializer,
    validate_data,
)
from annotation.pool.services.ideas import decide_idea, start_brainstorm


class IdeaViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[Idea]):
    """Brainstormed hypotheses that wait for a curator's decision."""

    role = Role.CURATOR
    queryset = Idea.objects.filter(accepted=None).order_by("pk")
    serializer_class = IdeaSerializer

    @extend_schema(request=BrainstormSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"])
    def brainstorm(self, request: Request) -> Response:
        """Start a job in which the generator suggests new hypotheses."""
        job = start_brainstorm(
            get_authenticated_user(request), **validate_data(BrainstormSerializer, request.data)
        )
        return Response(JobSerializer(job).data, status=202)

    @extend_schema(request=IdeaDecisionSerializer)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Accept an idea, which adds it to the pool, or reject it."""
        idea = get_object_or_404(Idea.objects.all(), pk=pk)
        decided = decide_idea(
            idea, get_authenticated_user(request), **validate_data(IdeaDecisionSerializer, request.data)
        )
        return Response(IdeaSerializer(decided).data)
