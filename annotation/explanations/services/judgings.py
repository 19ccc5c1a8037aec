"""Human evaluation of explanations and instantiations, with the criteria of the NEON paper."""

from collections.abc import Iterator, Sequence
from random import Random

from django.db import transaction

from annotation.accounts.models import User
from annotation.explanations.models import COMPARISONS, RATINGS, Batch, Judgement, Judging
from annotation.jobs.services import start_job
from annotation.voting.kinds import Kind
from annotation.voting.models import Rule
from annotation.voting.services.campaigns import create_campaign
from annotation.voting.services.questions import QuestionSpec, create_questions
from inference.errors import InputError
from inference.explain.results import Explanation, Method, Outcome

MAX_JUDGED_STATEMENT_COUNT = 1000


@transaction.atomic
def start_judging(batch: Batch, user: User, other_method: str, statements: int, votes: int) -> Judging:
    """Create a campaign that compares up to `statements` of `batch` with `other_method`, and its job.

    Each question gets `votes` votes. Raises `InputError` if the batch is unfinished or has no explanation.
    """
    if other_method == batch.method:
        raise InputError("Choose another method than the one that wrote these explanations.")
    if batch.job and not batch.job.finished:
        raise InputError("Wait until the statements have been explained, or cancel the rest.")
    if not batch.items.filter(result__outcome=Outcome.EXPLAINED).exists():
        raise InputError("There are no explanations to judge.")
    # Agreement can be measured only if no question closes as soon as a majority agrees.
    campaign = create_campaign(
        f"Judge the explanations of batch {batch.pk} against {other_method}",
        user,
        approved=user.is_admin,
        rule=Rule.FULL,
        votes_per_question=votes,
    )
    judging = Judging.objects.create(
        batch=batch, other_method=other_method, statements=statements, campaign=campaign
    )
    judging.job = start_job(
        "explanations.judge",
        {"judging_id": judging.pk},
        title="Write the explanations to compare with",
        owner=user,
        url=judging.get_absolute_url(),
    )
    judging.save(update_fields=["job"])
    return judging


def create_judging_questions(judging: Judging, pairs: Sequence[tuple[Explanation, Explanation]]) -> None:
    """Create the questions for `pairs` of the batch's explanation and the other method's."""
    rng = Random()
    planned_questions = [
        planned for result, other_result in pairs for planned in _iter_questions(result, other_result, rng)
    ]
    rng.shuffle(planned_questions)
    # A random priority keeps the questions about one statement apart.
    questions = create_questions(
        judging.campaign, [spec._replace(priority=rng.random()) for _, _, spec in planned_questions]
    )
    Judgement.objects.bulk_create(
        Judgement(judging=judging, question=question, criterion=criterion, swapped=swapped)
        for (criterion, swapped, _), question in zip(planned_questions, questions, strict=True)
    )


def _iter_questions(
    result: Explanation, other_result: Explanation, rng: Random
) -> Iterator[tuple[str, bool, QuestionSpec]]:
    """Yield the criterion, whether the two explanations are swapped, and the spec of each question."""
    statement = f"Premise: {result.premise}\n{result.statement}" if result.premise else result.statement
    if other_result.outcome == Outcome.EXPLAINED:
        for criterion, wording in COMPARISONS.items():
            swapped = rng.random() < 0.5
            first, second = (other_result, result) if swapped else (result, other_result)
            texts = {"first": first.explanation, "second": second.explanation}
            yield (
                criterion,
                swapped,
                QuestionSpec(Kind.PREFERENCE, {"criterion": wording, "statement": statement, **texts}),
            )
    if not (instantiations := (other_result if result.method == Method.NO_HINT else result).instantiations):
        return
    instantiation = rng.choice(instantiations)
    for criterion, wording in RATINGS.items():
        if criterion == "diversity" and len(instantiations) < 2:
            continue
        text = "\n".join(instantiations) if criterion == "diversity" else instantiation
        choices = ("no", "yes") if criterion == "acceptability" else ()
        yield (
            criterion,
            False,
            QuestionSpec(Kind.RATING, {"criterion": wording, "statement": statement, "text": text}, choices),
        )
