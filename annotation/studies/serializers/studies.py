"""The serializers of studies and scorings. The body that starts a study is generated from the configs."""

from collections import defaultdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotation.accounts.access import get_authenticated_user
from annotation.studies.core.config import CONFIG_CLASSES
from annotation.studies.core.exports import serialize_study
from annotation.studies.core.parameters import Parameter
from annotation.studies.models import Scoring, Study
from annotation.studies.selectors.studies import get_visible_result
from annotation.studies.serializers.results import FindingsSerializer
from inference.describe.options import MAX_PHRASE


class NewStudySerializer(serializers.Serializer[Any]):
    """A parameter whose description starts with study types applies to those alone."""

    dataset = serializers.IntegerField()
    tool = serializers.ChoiceField(list(CONFIG_CLASSES), default="compare")
    name = serializers.CharField(
        required=False, allow_blank=True, max_length=200, help_text="By default, derived from the parameters."
    )

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        parameters_by_name: dict[str, dict[str, Parameter]] = defaultdict(dict)
        for study_type, config_class in CONFIG_CLASSES.items():
            for parameter in config_class.list_parameters():
                parameters_by_name[parameter.name][study_type] = parameter
        return super().get_fields() | {
            name: _build_field(by_type) for name, by_type in parameters_by_name.items()
        }


def _build_field(parameters_by_type: dict[str, Parameter]) -> serializers.Field[Any, Any, Any, Any]:
    types_by_help = defaultdict(list)
    for study_type, parameter in parameters_by_type.items():
        types_by_help[parameter.help].append(study_type)
    help_text = " ".join(
        text if len(study_types) == len(CONFIG_CLASSES) else f"{', '.join(study_types)}: {text}"
        for text, study_types in types_by_help.items()
    )
    # Null selects the study type's default.
    options: dict[str, Any] = {"required": False, "allow_null": True, "help_text": help_text}
    if parameter.choices:
        return serializers.ChoiceField(parameter.choices, **options)
    if parameter.value_type is bool:
        return serializers.BooleanField(**options)
    if parameter.value_type is tuple:
        return serializers.ListField(child=serializers.CharField(max_length=parameter.max_length), **options)
    if parameter.value_type is str:
        return serializers.CharField(allow_blank=True, max_length=parameter.max_length, **options)
    options |= {"min_value": parameter.minimum, "max_value": parameter.maximum}
    return (serializers.IntegerField if parameter.value_type is int else serializers.FloatField)(**options)


class StudySummarySerializer(serializers.ModelSerializer[Study]):
    status = serializers.CharField(source="job.status", default="done")

    class Meta:
        model = Study
        fields = [
            "id",
            "name",
            "dataset",
            "owner",
            "shared",
            "settings",
            "options",
            "job",
            "status",
            "headline",
        ]
        fields += ["created_at"]


class StudySerializer(StudySummarySerializer):
    error = serializers.SerializerMethodField()
    result = serializers.SerializerMethodField()

    class Meta(StudySummarySerializer.Meta):
        fields = [*StudySummarySerializer.Meta.fields, "error", "result"]

    @extend_schema_field(FindingsSerializer(allow_null=True))
    def get_result(self, study: Study) -> dict[str, Any] | None:
        user = get_authenticated_user(self.context["request"])
        return serialize_study(get_visible_result(study, user)) if study.result else None

    def get_error(self, study: Study) -> str:
        if not study.job or not study.job.error:
            return ""
        # An error message can quote a cell of the data set.
        is_reader = study.dataset.is_readable_by(get_authenticated_user(self.context["request"]))
        return study.job.error if is_reader else "The study failed."


class LockedStudySerializer(serializers.ModelSerializer[Study]):
    class Meta:
        model = Study
        fields = ["id", "dataset", "owner", "created_at"]


class OwnHypothesisSerializer(serializers.Serializer[Any]):
    hypothesis = serializers.CharField(max_length=MAX_PHRASE)
    group = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="The class or cluster. Required if the study has several.",
    )


class ScoringSerializer(serializers.ModelSerializer[Scoring]):
    class Meta:
        model = Scoring
        fields = ["id", "study", "description", "job"]


class NewScoringSerializer(serializers.Serializer[Any]):
    study = serializers.IntegerField()
    description = serializers.CharField(max_length=MAX_PHRASE)
