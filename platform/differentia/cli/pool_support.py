"""Database access, argument parsing and output for the `pool` commands."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from differentia.cli.output import show_progress_bar
from inference.errors import InputError

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from annotation.jobs.models import Job
    from annotation.pool.models import Hypothesis, Sample
    from annotation.voting.models import Campaign


@contextmanager
def open_pool_database(*, starter: bool = True) -> Iterator[None]:
    from differentia.stack.session import open_database

    with open_database():
        from annotation.pool.services.counters import refresh_stale_counters
        from annotation.pool.services.starter import load_starter_pool

        if starter:
            load_starter_pool()
        refresh_stale_counters()
        yield


def get_hypothesis(name: str) -> Hypothesis:
    """Return the hypothesis with the id or wording `name`, or raise `InputError`."""
    from annotation.pool.models import Hypothesis
    from annotation.pool.selectors.hypotheses import find_hypothesis

    is_id = name.isdecimal() and len(name) < 19
    if (
        hypothesis := Hypothesis.objects.filter(pk=int(name)).first() if is_id else find_hypothesis(name)
    ) is None:
        raise InputError(f"The pool has no hypothesis {name!r}. `differentia pool list` shows what it has.")
    return hypothesis


def get_sample(sample_id: int) -> Sample:
    from annotation.pool.models import Sample

    if (sample := Sample.objects.filter(pk=sample_id).first()) is None:
        raise InputError(f"There is no sample {sample_id}.")
    return sample


def get_campaign(campaign_id: int | None) -> Campaign | None:
    from annotation.pool.selectors.campaigns import get_open_campaigns

    if campaign_id is None:
        return None
    if (campaign := get_open_campaigns().filter(pk=campaign_id).first()) is None:
        raise InputError(f"There is no open or paused campaign {campaign_id} that takes samples.")
    return campaign


def select_hypotheses(
    names: Sequence[str] | None, search: str, status: str, tag: str, *, allow_all: bool = False
) -> QuerySet[Hypothesis]:
    """Return the hypotheses in `names` or those that match the filters. Only `allow_all` needs neither."""
    from annotation.pool.forms import HypothesisFilter, get_cleaned_data
    from annotation.pool.models import Hypothesis
    from annotation.pool.selectors.search import search_hypotheses

    has_filter = any(value.strip() for value in (search, status, tag))
    if not allow_all and bool(names) == has_filter:
        raise InputError("Either name hypotheses, or choose them with --search, --status or --tag.")
    if names:
        return Hypothesis.objects.filter(pk__in=[get_hypothesis(name).pk for name in names])
    return search_hypotheses(
        **get_cleaned_data(HypothesisFilter({"q": search, "status": status, "tag": tag}))
    )


def wait_for_result(job: Job, others: Sequence[Job] = ()) -> Any:
    """Return the result of `job`. Ctrl-C cancels it and `others`."""
    from annotation.jobs.execution import wait_for_job
    from annotation.jobs.services import cancel_job

    try:
        with show_progress_bar() as progress:
            return wait_for_job(job, progress).result
    except KeyboardInterrupt:
        for other in others:
            cancel_job(other)
        raise


def print_row(*cells: object) -> None:
    from differentia.cli.report import to_printable

    print("\t".join(to_printable(str(cell)) for cell in cells))


def print_notice(line: str) -> None:
    from differentia.cli.report import to_printable

    print(to_printable(line), file=sys.stderr)
