from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.voting.api.common import declare_campaign_filter, filter_by_query, validate_data
from annotation.voting.models import Enrolment, Invite
from annotation.voting.selectors.payouts import annotate_balances
from annotation.voting.serializers.common import CampaignFilterSerializer
from annotation.voting.serializers.workers import (
    EnrolmentSerializer,
    EnrolmentStatusSerializer,
    InviteCapacitySerializer,
    InviteSerializer,
    ResumeLinkSerializer,
)
from annotation.voting.services.enrolments import create_resume_url
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.invites import revoke_invite, set_invite_capacity
from annotation.voting.services.workers import set_enrolment_status


@declare_campaign_filter
class InviteViewSet(mixins.CreateModelMixin, mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Invite]):
    """Links by which people join a campaign. Deleting one revokes it."""

    role = Role.ADMIN
    queryset = Invite.objects.order_by("pk")
    serializer_class = InviteSerializer

    def get_queryset(self) -> QuerySet[Invite]:
        return filter_by_query(super().get_queryset(), CampaignFilterSerializer, self.request)

    @extend_schema(request=InviteCapacitySerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change `places`, the number of workers who may join by the link."""
        invite, capacity = self.get_object(), validate_data(InviteCapacitySerializer, request.data)["places"]
        set_invite_capacity(invite, capacity, get_authenticated_user(request))
        return Response(InviteSerializer(invite).data)

    def perform_destroy(self, invite: Invite) -> None:
        revoke_invite(invite, get_authenticated_user(self.request))


@declare_campaign_filter
class EnrolmentViewSet(viewsets.ReadOnlyModelViewSet[Enrolment]):
    """Each worker's status, counters and earnings in each campaign."""

    role = Role.ADMIN
    queryset = Enrolment.objects.prefetch_related("worker__outside_accounts").order_by("pk")
    serializer_class = EnrolmentSerializer

    def get_queryset(self) -> QuerySet[Enrolment]:
        return filter_by_query(
            annotate_balances(super().get_queryset()), CampaignFilterSerializer, self.request
        )

    @extend_schema(request=EnrolmentStatusSerializer)
    @action(detail=True, methods=["post"], url_path="standing", url_name="standing")
    def set_status(self, request: Request, pk: str) -> Response:
        """Pause, exclude or resume a worker. Exclusion recomputes their verdicts, and leaves their pay."""
        enrolment = self.get_object()
        set_enrolment_status(
            enrolment,
            actor=get_authenticated_user(request),
            **validate_data(EnrolmentStatusSerializer, request.data),
        )
        return Response(EnrolmentSerializer(enrolment).data)

    @extend_schema(request=None, responses=ResumeLinkSerializer)
    @action(detail=True, methods=["post"])
    def reissue(self, request: Request, pk: str) -> Response:
        """Make a link that signs a guest in again."""
        return Response({"url": create_resume_url(self.get_object(), get_authenticated_user(request))})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, pk: str) -> Response:
        """Erase this person's name and ids, in every campaign. Their votes and pay stay."""
        erase_worker(self.get_object().worker, get_authenticated_user(request))
        return Response(EnrolmentSerializer(self.get_object()).data)
