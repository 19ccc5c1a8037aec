from drf_spectacular.utils import extend_schema
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.pool.selectors.campaigns import get_campaign_questions, list_topics, match_topics
from annotation.pool.serializers import AddedVerdictsSerializer
from annotation.pool.services import verdicts
from annotation.voting.models import Campaign


class CampaignVerdictsView(APIView):
    role = Role.ADMIN

    @extend_schema(request=None, responses=AddedVerdictsSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Add the campaign's imported and written `holds` questions to the pool, as real texts."""
        campaign = get_object_or_404(Campaign, pk=pk)
        sample_count = verdicts.add_campaign_verdicts(campaign, get_authenticated_user(request))
        hypothesis_ids = match_topics(list_topics(get_campaign_questions(campaign)))
        unmatched = [topic for topic, hypothesis_id in hypothesis_ids.items() if hypothesis_id is None]
        return Response({"added_samples": sample_count, "unmatched_hypotheses": unmatched})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Remove those samples from the pool. The questions and their votes stay."""
        verdicts.remove_campaign_verdicts(get_object_or_404(Campaign, pk=pk), get_authenticated_user(request))
        return Response(status=204)
