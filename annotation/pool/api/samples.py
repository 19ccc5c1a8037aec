from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.pool.models import Sample
from annotation.pool.selectors.search import search_samples
from annotation.pool.serializers import (
    AddedSamplesSerializer,
    SampleEditSerializer,
    SampleFilterSerializer,
    SampleSerializer,
    WrittenSamplesSerializer,
    validate_data,
)
from annotation.pool.services.samples import add_written_samples, discard_sample, edit_sample, restore_sample


class NewestFirstPagination(CursorPagination):
    """Runs no COUNT, so the cost of a page is independent of the pool's size."""

    ordering = "-id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


@extend_schema_view(list=extend_schema(parameters=[SampleFilterSerializer]))
class SampleViewSet(viewsets.ReadOnlyModelViewSet[Sample]):
    """Texts of the pool's hypotheses, with their labels and provenance."""

    role = Role.CURATOR
    queryset = Sample.objects.none()
    serializer_class = SampleSerializer
    pagination_class = NewestFirstPagination

    def get_queryset(self) -> QuerySet[Sample]:
        if self.action == "restore":
            return Sample.objects.annotate_labels()
        return search_samples(**validate_data(SampleFilterSerializer, self.request.query_params))

    @extend_schema(request=WrittenSamplesSerializer, responses={201: AddedSamplesSerializer})
    def create(self, request: Request) -> Response:
        """Add samples that you wrote. A text that was discarded is restored."""
        values = validate_data(WrittenSamplesSerializer, request.data)
        added = add_written_samples(user=get_authenticated_user(request), **values)
        samples = search_samples().filter(pk__in=[sample.pk for sample in added])
        return Response(AddedSamplesSerializer({"samples": samples}).data, status=201)

    @extend_schema(request=SampleEditSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """A new wording goes to voting as a new sample, which has another id."""
        old = self.get_object()
        sample = edit_sample(
            old, validate_data(SampleEditSerializer, request.data)["text"], get_authenticated_user(request)
        )
        return Response(SampleSerializer(search_samples().get(pk=sample.pk)).data)

    def destroy(self, request: Request, pk: str) -> Response:
        """Take it out of voting, training and exports. Its votes stay."""
        discard_sample(self.get_object(), get_authenticated_user(request))
        return Response(status=204)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Undo a DELETE or an edit. `label=discarded` lists the samples that can be restored."""
        restore_sample(self.get_object(), get_authenticated_user(request))
        return Response(SampleSerializer(self.get_object()).data)
