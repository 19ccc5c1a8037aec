import pytest

from annotation.pool.models import Hypothesis, Sample


@pytest.fixture
def fill_pool(db):
    def create_samples(examples, source=""):
        for example in examples:
            Sample.objects.create(
                hypothesis=Hypothesis.objects.get_or_create(text=example.hypothesis)[0],
                text=example.text,
                kind="real" if example.real else "positive",
                origin="real" if example.real else "model",
                source=source,
                given_label=example.holds,
                given_by="curator",
            )

    return create_samples
