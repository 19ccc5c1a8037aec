from collections import Counter
from decimal import Decimal

from django import template

from annotation.voting.models import Question
from annotation.voting.money import format_money

register = template.Library()

# Each tab's label, with the URL names on which it is current. It links to the first.
TABS = {
    "Overview": ["campaign"],
    "Questions": ["questions", "add_question"],
    "Workers": ["workers", "worker"],
    "Invites": ["invites"],
    "Payouts": ["payouts"],
    "Settings": ["settings"],
    "History": ["history"],
}
BADGE_CLASSES = {
    "open": "info",
    "active": "success",
    "decided": "success",
    "paid": "success",
    "unpaid": "warning",
    "pending": "warning",
    "paused": "warning",
    "review": "warning",
    "excluded": "error",
}


@register.filter
def money(amount: Decimal | float | str | None, currency: str) -> str:
    return "—" if amount is None or amount == "" else format_money(Decimal(amount), currency)


@register.filter
def badge_class(status: str) -> str:
    return BADGE_CLASSES.get(status, "")


@register.simple_tag(takes_context=True)
def campaign_tabs(context: template.RequestContext) -> list[tuple[str, str, bool]]:
    url_name = context["request"].resolver_match.url_name
    return [(f"voting:{url_names[0]}", label, url_name in url_names) for label, url_names in TABS.items()]


@register.filter
def format_vote_counts(question: Question) -> str:
    """Return the counted votes as “2 yes, 1 no”, from the prefetched `votes`."""
    counts = Counter(vote.choice for vote in question.votes.all() if not (vote.retracted_at or vote.excluded))
    return ", ".join(f"{count} {choice}" for choice, count in counts.most_common())
