"""The voter's endpoints. No response has a question's id, votes, priority, expected answer or gold answer."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.voting.api.common import validate_data
from annotation.voting.models import Campaign, Lease
from annotation.voting.money import format_money
from annotation.voting.selectors.campaigns import get_visible_campaigns
from annotation.voting.serializers.work import (
    AnswerSerializer,
    AssignmentSerializer,
    AvailableCampaignSerializer,
    ScreenAnswersSerializer,
    UndoSerializer,
)
from annotation.voting.services.assignment import (
    Assignment,
    release_leases,
    request_assignment,
    submit_answers,
    undo_answers,
)
from annotation.voting.services.enrolments import record_consent
from inference.errors import InputError


def _serialize_lease(lease: Lease) -> dict[str, object]:
    presentation, version = lease.question.presentation, lease.guideline_version
    return {
        "lease": lease.pk,
        "screen": lease.screen_id,
        "prompt": presentation.prompt,
        "guide": (version and version.format_text()) or presentation.guide,
        "parts": list(map(vars, presentation.parts)),
        "options": list(map(vars, presentation.options)),
    }


def _build_response(assignment: Assignment) -> Response:
    # Built without AssignmentSerializer, whose nested serializers would slow the most frequent request.
    prolific_exit = assignment.exit
    return Response(
        {
            "result": assignment.result,
            "state": assignment.state,
            "questions": [_serialize_lease(lease) for lease in assignment.leases],
            "answered": assignment.enrolment.answered,
            "limit": assignment.campaign.questions_per_person,
            "earned": format_money(assignment.enrolment.earned, assignment.campaign.currency),
            "completion_url": prolific_exit.url if prolific_exit and prolific_exit.is_completion else "",
            "exit": prolific_exit
            and {"message": prolific_exit.message, "code": prolific_exit.code, "url": prolific_exit.url},
        }
    )


class WorkViewSet(viewsets.ReadOnlyModelViewSet[Campaign]):
    """The campaigns in which you can vote. Every request here is safe to repeat."""

    role = Role.CROWDWORKER
    queryset = Campaign.objects.none()
    serializer_class = AvailableCampaignSerializer
    lookup_value_regex = "[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Campaign]:
        return get_visible_campaigns(get_authenticated_user(self.request))

    @extend_schema(request=None, responses=AssignmentSerializer)
    @action(detail=True, methods=["post"])
    def next(self, request: Request, pk: str) -> Response:
        """Lease questions. The response includes those that you already hold."""
        return _build_response(request_assignment(int(pk), get_authenticated_user(request)))

    @extend_schema(request=AnswerSerializer, responses=AssignmentSerializer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, pk: str) -> Response:
        """Answer a leased question, and get the next."""
        body = validate_data(AnswerSerializer, request.data)
        choices = {body["lease"]: body["choice"]}
        return _build_response(
            submit_answers(int(pk), get_authenticated_user(request), choices, body["note"])
        )

    @extend_schema(request=ScreenAnswersSerializer, responses=AssignmentSerializer)
    @action(detail=True, methods=["post"], url_path="answer-screen")
    def submit_screen(self, request: Request, pk: str) -> Response:
        """Answer several leased questions in one transaction, and get the next. Each is a vote."""
        body = validate_data(ScreenAnswersSerializer, request.data)
        choices = {answer["lease"]: answer["choice"] for answer in body["answers"]}
        if len(choices) < len(body["answers"]):
            raise InputError("Parameter 'answers' has the same lease more than once.")
        return _build_response(
            submit_answers(int(pk), get_authenticated_user(request), choices, body["note"])
        )

    @extend_schema(request=UndoSerializer, responses=AssignmentSerializer)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: str) -> Response:
        """Undo your last answer, or your last screen by any of its leases."""
        lease_id = validate_data(UndoSerializer, request.data)["lease"]
        return _build_response(undo_answers(int(pk), get_authenticated_user(request), lease_id))

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def consent(self, request: Request, pk: str) -> Response:
        """Agree to the campaign's consent text."""
        record_consent(int(pk), get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def leave(self, request: Request, pk: str) -> Response:
        """Release the questions that you hold."""
        release_leases(int(pk), get_authenticated_user(request))
        return Response(status=204)
