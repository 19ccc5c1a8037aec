from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.files import ReadOptions
from annotation.studies.models import Dataset
from annotation.studies.serializers.common import SharingSerializer, validate_body
from annotation.studies.serializers.datasets import (
    DatasetSerializer,
    DeletedDatasetSerializer,
    NewDatasetSerializer,
)
from annotation.studies.services import datasets
from annotation.studies.services.deletion import delete_dataset
from inference.errors import InputError


class DatasetViewSet(viewsets.ReadOnlyModelViewSet[Dataset]):
    """Uploaded texts. They are private to their owner and admins until shared."""

    role = Role.ANALYST
    queryset = Dataset.objects.none()
    serializer_class = DatasetSerializer

    def get_queryset(self) -> QuerySet[Dataset]:
        return Dataset.objects.filter_visible_to(get_authenticated_user(self.request))

    @extend_schema(request=NewDatasetSerializer, responses={201: DatasetSerializer})
    def create(self, request: Request) -> Response:
        data, owner = validate_body(NewDatasetSerializer, request), get_authenticated_user(request)
        group_a, group_b = data.pop("group_a", None), data.pop("group_b", None)
        if "file" in data and not (group_a or group_b):
            dataset = datasets.upload_dataset(
                owner,
                data["file"],
                data.get("other_file"),
                name=data["name"],
                options=ReadOptions.from_mapping(data),
            )
        elif group_a and group_b and not data.keys() & {"file", "other_file"}:
            dataset = datasets.create_dataset_from_groups(owner, group_a, group_b, data["name"])
        else:
            raise InputError("Send either a file, or texts in both group_a and group_b.")
        return Response(DatasetSerializer(dataset).data, status=201)

    @extend_schema(request=SharingSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        datasets.update_resource(
            dataset := self.get_object(),
            get_authenticated_user(request),
            **validate_body(SharingSerializer, request),
        )
        return Response(DatasetSerializer(dataset).data)

    @extend_schema(responses={200: DeletedDatasetSerializer})
    def destroy(self, request: Request, pk: str) -> Response:
        """Erase every copy of its texts. Votes and pay stay."""
        return Response(
            {"trained_models": delete_dataset(self.get_object(), get_authenticated_user(request))}
        )
