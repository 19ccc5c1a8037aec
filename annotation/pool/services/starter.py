from annotation.pool.models import Hypothesis, Origin
from inference.generation.starter import load_starter_hypotheses

STARTER_SOURCE = "starter pool"


def load_starter_pool() -> int:
    """Add the starter hypotheses that the pool has never held, and return how many. It generates nothing."""
    known_texts = {
        text.lower() for texts in Hypothesis.objects.values_list("text", "starter_text") for text in texts
    }
    missing = [
        Hypothesis(
            text=starter.text,
            starter_text=starter.text,
            contrast=starter.contrast,
            forbidden_words=list(starter.forbidden_words),
            tags=[starter.category],
            origin=Origin.MODEL,
            source=STARTER_SOURCE,
        )
        for starter in load_starter_hypotheses()
        if starter.text.lower() not in known_texts
    ]
    # Lists show the newest first, and the pool reads best from its start.
    return len(Hypothesis.objects.bulk_create(reversed(missing), ignore_conflicts=True))
