from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.files import ReadOptions
from annotation.jobs.serializers import JobSerializer
from annotation.pool.import_export.exports import FORMATS
from annotation.pool.import_export.parsing import read_pool_file
from annotation.pool.import_export.preview import preview_import
from annotation.pool.import_export.responses import build_export_response
from annotation.pool.serializers import (
    PoolExportSerializer,
    PoolImportSerializer,
    PoolPreviewSerializer,
    validate_data,
)
from annotation.pool.services.imports import import_pool
from annotation.pool.services.uploads import start_import, store_upload


class PoolImportView(APIView):
    role = Role.CURATOR
    parser_classes = [MultiPartParser]

    @extend_schema(request=PoolImportSerializer, responses={200: PoolPreviewSerializer, 202: JobSerializer})
    def post(self, request: Request) -> Response:
        """Import all of a file or none of it. Sending it again adds nothing."""
        values = validate_data(PoolImportSerializer, request.data)
        user, options, campaign = (
            get_authenticated_user(request),
            ReadOptions.from_mapping(values),
            values["campaign"],
        )
        if values["background"]:
            job = start_import(
                store_upload(values["file"], user, options, campaign), preview=values["preview"]
            )
            return Response(JobSerializer(job).data, status=202)
        pool = read_pool_file(values["file"], values["file"].name, options)
        preview = preview_import(pool) if values["preview"] else import_pool(pool, user, campaign=campaign)
        return Response(PoolPreviewSerializer(preview).data)


class PoolExportView(APIView):
    role = Role.CURATOR

    @extend_schema(
        parameters=[PoolExportSerializer],
        responses={(200, media): OpenApiTypes.BINARY for media in [*FORMATS.values(), "text/markdown"]},
    )
    def get(self, request: Request) -> HttpResponseBase:
        """The pool, a row a sample."""
        values = validate_data(PoolExportSerializer, request.query_params)
        return build_export_response(values.pop("format"), **values)
