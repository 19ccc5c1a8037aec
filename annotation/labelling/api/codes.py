from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.accounts.access import get_authenticated_user
from annotation.accounts.models import Role
from annotation.labelling import selectors
from annotation.labelling.api.serializers import (
    CodeSummarySerializer,
    GuidelineContentSerializer,
    LabellingQualitySerializer,
    build_label_field,
)
from annotation.labelling.models import ClassifierVersion, Code
from annotation.labelling.services import codes as code_services
from annotation.labelling.services import labels as label_services
from annotation.studies.serializers.common import validate_body
from annotation.voting.services.guidelines import revise_guideline

GUIDELINE_FIELDS = ("definition", "yes_examples", "no_examples")


class ClassifierVersionSerializer(serializers.ModelSerializer[ClassifierVersion]):
    quality = LabellingQualitySerializer(allow_null=True)

    class Meta:
        model = ClassifierVersion
        fields = ["number", "label_count", "vote_count", "quality", "created_at"]


class CurrentGuidelineSerializer(GuidelineContentSerializer):
    number = serializers.IntegerField(help_text="The version that voters see now.")


class CodeSerializer(CodeSummarySerializer):
    guideline = serializers.SerializerMethodField()
    versions = ClassifierVersionSerializer(many=True, help_text="The audited ones form the learning curve.")

    class Meta(CodeSummarySerializer.Meta):
        fields = [*CodeSummarySerializer.Meta.fields, "guideline", "verifier", "versions"]

    @extend_schema_field(CurrentGuidelineSerializer)
    def get_guideline(self, code: Code) -> dict[str, Any]:
        return CurrentGuidelineSerializer(code.guideline.get_current_version()).data


class ReviewTextSerializer(serializers.Serializer[Any]):
    text_index = serializers.IntegerField()
    text = serializers.CharField()
    label = build_label_field(allow_null=True)  # type: ignore[assignment]
    probability = serializers.FloatField(allow_null=True, help_text="The model's, of yes. Null if undecided.")


class CodeReviewSerializer(serializers.Serializer[Any]):
    likely_errors = ReviewTextSerializer(many=True, help_text="The model's least certain labels.")
    disputed = ReviewTextSerializer(many=True, help_text="Labels of people that the model contradicts.")
    undecided = ReviewTextSerializer(many=True, help_text="Questions whose voters disagree so far.")


class CorrectionSerializer(serializers.Serializer[Any]):
    text_index = serializers.IntegerField(min_value=0)
    label = build_label_field()  # type: ignore[assignment]


class CodeViewSet(mixins.RetrieveModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Code]):
    """The hypotheses of labelling projects, with their guidelines, classifiers and quality."""

    role = Role.ANALYST
    queryset = Code.objects.none()
    serializer_class = CodeSerializer

    def get_queryset(self) -> QuerySet[Code]:
        return selectors.get_visible_codes(get_authenticated_user(self.request))

    def perform_destroy(self, instance: Code) -> None:
        code_services.delete_code(instance)

    @extend_schema(request=GuidelineContentSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Add a version of the guideline. Earlier votes are kept."""
        guideline, changes = self.get_object().guideline, validate_body(GuidelineContentSerializer, request)
        current = guideline.get_current_version()
        content = {name: changes.get(name, getattr(current, name)) for name in GUIDELINE_FIELDS}
        revise_guideline(guideline, **content, author=get_authenticated_user(request))
        return self.retrieve(request)

    @extend_schema(responses=CodeReviewSerializer)
    @action(detail=True)
    def review(self, request: Request, pk: str) -> Response:
        """Texts to check: uncertain labels, verdicts that the model disputes, and split votes."""
        return Response(CodeReviewSerializer(selectors.get_review_texts(self.get_object())).data)

    @extend_schema(request=CorrectionSerializer)
    @action(detail=True, methods=["post"])
    def correct(self, request: Request, pk: str) -> Response:
        """Give a text its label, over any verdict."""
        code, data = self.get_object(), validate_body(CorrectionSerializer, request)
        label_services.correct_label(
            code, get_authenticated_user(request), data["text_index"], data["label"] == "yes"
        )
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def finish(self, request: Request, pk: str) -> Response:
        """End its training. Asking stops after a last audit."""
        code = self.get_object()
        code_services.finish_codes(code.project, code)
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Resume the training of a hypothesis that has stopped."""
        code_services.resume_code(self.get_object())
        return self.retrieve(request)
