"""The shape of a study's result, for the OpenAPI schema."""

from typing import Any

from rest_framework import serializers
from rest_framework.serializers import BooleanField, CharField, DictField, FloatField, IntegerField, ListField

from annotation.studies.serializers.common import build_interval_field


def _build_optional_interval_field() -> ListField:
    return ListField(child=FloatField(), allow_null=True, help_text="The 95% interval: low and high.")


def _build_base_field() -> IntegerField:
    return IntegerField(allow_null=True, help_text="The number of rows that the share is computed from.")


class FoundDescriptionSerializer(serializers.Serializer[Any]):
    text = CharField()
    group = serializers.ChoiceField(
        ["a", "b"], help_text="“a” describes `name`, and “b” describes `against`."
    )
    accuracy = FloatField()
    interval = build_interval_field()
    p_value = FloatField()
    share_a = FloatField()
    share_b = FloatField()
    interval_a = _build_optional_interval_field()
    interval_b = _build_optional_interval_field()
    base_a = _build_base_field()
    base_b = _build_base_field()
    confirmed = BooleanField()
    reason = CharField(allow_blank=True, help_text="Why it is not confirmed.")
    overlaps = DictField(
        child=FloatField(), help_text="The fraction of its rows that fit each other description."
    )
    exact = BooleanField(help_text="Counted by a rule, not judged by the verifier.")
    examples = ListField(child=CharField())
    counter_examples = ListField(child=CharField())
    misses = ListField(child=CharField())

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        # As a class attribute, this would replace the serializer's own `parent`.
        parent = CharField(
            allow_null=True, help_text="The `text` of the broader description that contains it."
        )
        return super().get_fields() | {"parent": parent}


class ShortcutSerializer(serializers.Serializer[Any]):
    text = CharField()
    share = FloatField()
    share_rest = FloatField()
    accuracy = FloatField()
    precision = FloatField()
    base_rate = FloatField()
    p_value = FloatField()
    against = ListField(child=CharField())
    interval = _build_optional_interval_field()
    interval_rest = _build_optional_interval_field()
    interval_precision = _build_optional_interval_field()
    base = _build_base_field()
    base_rest = _build_base_field()
    base_precision = _build_base_field()


class HumanMeasurementSerializer(serializers.Serializer[Any]):
    accuracy = FloatField()
    interval = build_interval_field()
    decided_count = IntegerField()
    question_count = IntegerField()


class PeriodShareSerializer(serializers.Serializer[Any]):
    period = CharField()
    share = FloatField()
    interval = build_interval_field()
    texts = IntegerField()


class DescribedGroupSerializer(serializers.Serializer[Any]):
    name = CharField()
    against = CharField()
    size_a = IntegerField()
    size_b = IntegerField()
    descriptions = FoundDescriptionSerializer(many=True)
    unconfirmed = FoundDescriptionSerializer(many=True)
    shortcuts = ShortcutSerializer(many=True)
    trends = DictField(child=PeriodShareSerializer(many=True), help_text="By description.")
    people = DictField(
        child=HumanMeasurementSerializer(many=True), help_text="By description, one item for each check."
    )
    classifier_accuracy = FloatField(allow_null=True)
    explained_accuracy = FloatField(
        allow_null=True, help_text="The joint accuracy of the confirmed descriptions."
    )
    detectable_shares = ListField(
        child=FloatField(),
        allow_null=True,
        help_text="The smallest difference that the run had 80% power for.",
    )
    test_count = IntegerField(help_text="The number of tests that the p-values are corrected for.")
    models = DictField(child=CharField())
    notes = ListField(child=CharField())


class MapPointSerializer(serializers.Serializer[Any]):
    x = FloatField()
    y = FloatField()
    cluster = CharField()
    text = CharField(allow_blank=True, help_text="Empty unless you may read the data set.")


class FindingsSerializer(serializers.Serializer[Any]):
    tool = CharField()
    changed = BooleanField(help_text="Whether any difference was confirmed.")
    groups = DescribedGroupSerializer(many=True)
    notes = ListField(child=CharField())
    points = MapPointSerializer(many=True)
    text_count = IntegerField(help_text="How many of the data set's texts this result quotes.")
