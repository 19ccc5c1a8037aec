from typing import Any

from rest_framework import serializers

from annotation.files.limits import MAX_TEXT_CHARACTERS
from annotation.studies.models import Dataset
from annotation.ui.read_options import ReadOptionsSerializer


class DatasetColumnSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField(required=False, help_text="A survey question's wording, if it has one.")
    kind = serializers.ChoiceField(["text", "date", "number", "other"])
    values = serializers.ListField(
        child=serializers.CharField(), help_text="Its labels. Empty if there are too many."
    )


class DatasetSerializer(serializers.ModelSerializer[Dataset]):
    columns = DatasetColumnSerializer(many=True)

    class Meta:
        model = Dataset
        fields = ["id", "name", "owner", "shared", "rows", "columns", "preview", "notes", "created_at"]


def _build_texts_field() -> serializers.ListField:
    text = serializers.CharField(allow_blank=True, max_length=MAX_TEXT_CHARACTERS)
    return serializers.ListField(child=text, required=False)


class NewDatasetSerializer(ReadOptionsSerializer):
    """Send `file`, with `other_file` if the groups are in two; or else `group_a` and `group_b`."""

    name = serializers.CharField(max_length=200, default="", allow_blank=True)
    file = serializers.FileField(required=False, allow_empty_file=True)
    other_file = serializers.FileField(required=False, allow_empty_file=True)
    group_a = _build_texts_field()
    group_b = _build_texts_field()


class DeletedDatasetSerializer(serializers.Serializer[Any]):
    trained_models = serializers.ListField(
        child=serializers.CharField(), help_text="The model versions that were trained on its texts."
    )
