from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role, User
from annotation.files import ReadOptions
from annotation.files.limits import MAX_TEXT_CHARACTERS
from annotation.labelling import selectors
from annotation.labelling.api.runs import RunClassifierSerializer
from annotation.labelling.api.serializers import (
    FILE_RESPONSES,
    FORMAT_PARAMETER,
    CodeSummarySerializer,
    GuidelineContentSerializer,
    build_label_field,
)
from annotation.labelling.import_export import downloads
from annotation.labelling.import_export.codebook import MAX_CODE_COUNT, CodeSpec, read_codebook
from annotation.labelling.models import MAX_TRAINING_BUDGET, MIN_TARGET_F1, MIN_TRAINING_BUDGET, Project
from annotation.labelling.services import codes as code_services
from annotation.labelling.services import labels as label_services
from annotation.labelling.services import projects as project_services
from annotation.labelling.services import runs
from annotation.studies.models import Dataset, Study
from annotation.studies.serializers.common import validate_body
from annotation.ui.read_options import ReadOptionsSerializer


class LabellingProjectSummarySerializer(serializers.ModelSerializer[Project]):
    status = serializers.SerializerMethodField(
        help_text="asking, finished, or campaign_ followed by pending, paused, closed or budget_spent."
    )

    class Meta:
        model = Project
        fields = [
            *["id", "name", "owner", "dataset", "text_column", "campaign", "job", "status"],
            *["target_f1", "training_budget", "pool_consent", "created_at", "finished_at"],
        ]

    def get_status(self, project: Project) -> str:
        return selectors.get_project_status(project)


class LabellingProjectSerializer(LabellingProjectSummarySerializer):
    embedder = serializers.CharField(source="embedder_name", help_text="The model that its classifiers need.")
    codes = serializers.SerializerMethodField()

    class Meta(LabellingProjectSummarySerializer.Meta):
        fields = [*LabellingProjectSummarySerializer.Meta.fields, "embedder", "codes"]

    @extend_schema_field(CodeSummarySerializer(many=True))
    def get_codes(self, project: Project) -> Any:
        return CodeSummarySerializer(selectors.get_codes(project), many=True).data


class NewCodeSerializer(GuidelineContentSerializer):
    hypothesis = serializers.CharField()
    name = serializers.CharField(required=False, allow_blank=True, help_text="The prefix of its columns.")


class CodebookSerializer(serializers.Serializer[Any]):
    codes = serializers.ListField(child=NewCodeSerializer(), required=False, max_length=MAX_CODE_COUNT)
    codebook = serializers.FileField(required=False)
    pool_hypotheses = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Ids from the pool. For curators."
    )


class LabellingGoalSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(required=False, max_length=200)
    target_f1 = serializers.FloatField(required=False, min_value=MIN_TARGET_F1, max_value=1)
    training_budget = serializers.IntegerField(
        required=False,
        min_value=MIN_TRAINING_BUDGET,
        max_value=MAX_TRAINING_BUDGET,
        help_text="Training votes for each hypothesis.",
    )


class NewLabellingProjectSerializer(CodebookSerializer, LabellingGoalSerializer):
    dataset = serializers.IntegerField()
    text_column = serializers.CharField(required=False, allow_blank=True)
    team = serializers.BooleanField(default=False, help_text=project_services.TEAM_NOTICE)


class ProjectFromStudySerializer(serializers.Serializer[Any]):
    study = serializers.IntegerField()


class LabelFileSerializer(ReadOptionsSerializer):
    file = serializers.FileField()
    text_column = serializers.CharField(default="", allow_blank=True)


class ImportedLabelsSerializer(serializers.Serializer[Any]):
    label_count = serializers.IntegerField(help_text="Labels that were new or changed.")


class LabellingConsentSerializer(serializers.Serializer[Any]):
    given = serializers.BooleanField()


class PredictRequestSerializer(serializers.Serializer[Any]):
    texts = serializers.ListField(
        child=serializers.CharField(allow_blank=True, max_length=MAX_TEXT_CHARACTERS),
        min_length=1,
        max_length=runs.MAX_PREDICT_TEXTS,
    )


class PredictedLabelSerializer(serializers.Serializer[Any]):
    label = build_label_field(allow_null=True, help_text="Null for a blank text.")  # type: ignore[assignment]
    probability = serializers.FloatField(allow_null=True)


class PredictionsSerializer(serializers.Serializer[Any]):
    classifiers = RunClassifierSerializer(many=True)
    predictions = serializers.ListField(
        child=serializers.DictField(child=PredictedLabelSerializer()),
        help_text="For each text, an object with an entry for each classifier's name.",
    )


class ProjectViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet[Project]):
    """Labelling projects. Vote on one through `/api/work/` with the id of its `campaign`."""

    role = Role.ANALYST
    queryset = Project.objects.none()

    def get_queryset(self) -> QuerySet[Project]:
        return selectors.get_visible_projects(get_authenticated_user(self.request))

    def get_serializer_class(self) -> type[LabellingProjectSummarySerializer]:
        return LabellingProjectSummarySerializer if self.action == "list" else LabellingProjectSerializer

    def perform_destroy(self, instance: Project) -> None:
        project_services.delete_project(instance)

    @extend_schema(request=NewLabellingProjectSerializer, responses={201: LabellingProjectSerializer})
    def create(self, request: Request) -> Response:
        data, user = validate_body(NewLabellingProjectSerializer, request), get_authenticated_user(request)
        dataset = get_object_or_404(Dataset.objects.filter_visible_to(user), pk=data.pop("dataset"))
        codes = _pop_codes(data, user)
        project = project_services.create_project(dataset, user, codes, **data)
        return Response(LabellingProjectSerializer(project).data, status=201)

    @extend_schema(request=ProjectFromStudySerializer, responses={201: LabellingProjectSerializer})
    @action(detail=False, methods=["post"], url_path="from-study")
    def create_from_study(self, request: Request) -> Response:
        """Start a project whose codebook is a study's confirmed descriptions."""
        user = get_authenticated_user(request)
        study_id = validate_body(ProjectFromStudySerializer, request)["study"]
        study = get_object_or_404(Study.objects.filter_visible_to(user), pk=study_id)
        project = project_services.create_project_from_study(study, user)
        return Response(LabellingProjectSerializer(project).data, status=201)

    @extend_schema(request=LabellingGoalSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        project_services.update_project(self.get_object(), **validate_body(LabellingGoalSerializer, request))
        return self.retrieve(request)

    @extend_schema(request=CodebookSerializer)
    @action(detail=True, methods=["post"], url_path="codes")
    def add_codes(self, request: Request, pk: str) -> Response:
        """Add hypotheses to the codebook: typed, from a file, or from the pool."""
        project, user = self.get_object(), get_authenticated_user(request)
        code_services.add_codes(project, user, _pop_codes(validate_body(CodebookSerializer, request), user))
        return self.retrieve(request)

    @extend_schema(request=LabelFileSerializer, responses=ImportedLabelsSerializer)
    @action(detail=True, methods=["post"], url_path="labels")
    def import_labels(self, request: Request, pk: str) -> Response:
        """Import labels that you have, or a corrected export."""
        project, data = self.get_object(), validate_body(LabelFileSerializer, request)
        arguments = data["file"], data["text_column"], ReadOptions.from_mapping(data)
        label_count = label_services.import_labels(project, get_authenticated_user(request), *arguments)
        return Response({"label_count": label_count})

    @extend_schema(parameters=[FORMAT_PARAMETER], responses=FILE_RESPONSES)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """The data set, with a label, probability and source for each hypothesis."""
        return downloads.download_project(self.get_object(), request.query_params.get("format", "csv"))

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=True)
    def codebook(self, request: Request, pk: str) -> HttpResponseBase:
        """The hypotheses and their current guidelines, as CSV."""
        return downloads.download_codebook(self.get_object())

    @extend_schema(request=PredictRequestSerializer, responses=PredictionsSerializer)
    @action(detail=True, methods=["post"])
    def predict(self, request: Request, pk: str) -> Response:
        """Label up to 100 texts with the latest classifiers. The texts are not kept.

        A worker of the short queue computes the response. Without one, it is a 503 after 25 seconds.
        """
        project, texts = self.get_object(), validate_body(PredictRequestSerializer, request)["texts"]
        try:
            return Response(runs.predict_on_worker(project, get_authenticated_user(request), texts))
        except runs.PredictionTimeoutError:
            detail = f"No worker of the short queue answered in {runs.PREDICT_TIMEOUT_SECONDS} seconds."
            return Response({"detail": detail}, status=503, headers={"Retry-After": "10"})

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def finish(self, request: Request, pk: str) -> Response:
        """End all training. Asking stops after a last audit."""
        code_services.finish_codes(self.get_object())
        return self.retrieve(request)

    @extend_schema(
        request=None, description=f"Open a private project to a team. {project_services.TEAM_NOTICE}"
    )
    @action(detail=True, methods=["post"])
    def team(self, request: Request, pk: str) -> Response:
        project_services.invite_team(self.get_object(), get_authenticated_user(request))
        return self.retrieve(request)

    @extend_schema(request=LabellingConsentSerializer)
    @action(detail=True, methods=["post"])
    def consent(self, request: Request, pk: str) -> Response:
        """Let the training verdicts enter the pool as real texts, or take them out again."""
        project, data = self.get_object(), validate_body(LabellingConsentSerializer, request)
        project_services.set_pool_consent(project, get_authenticated_user(request), data["given"])
        return self.retrieve(request)


def _pop_codes(data: dict[str, Any], user: User) -> list[CodeSpec]:
    return [
        *(CodeSpec(**code, location=f"codes[{index}]") for index, code in enumerate(data.pop("codes", []))),
        *(read_codebook(data.pop("codebook")) if "codebook" in data else ()),
        *selectors.get_pool_codes(user, data.pop("pool_hypotheses", [])),
    ]
