"""Votes as plain rows, which cost a tenth of a model instance. An import can create a million."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from decimal import Decimal
from operator import attrgetter
from uuid import UUID

from annotation.db.sql import execute_sql, format_id_array
from inference.voting.decision import Ballot


@dataclass(slots=True)
class VoteRow:
    """The columns of `Vote`."""

    question_id: int
    campaign_id: int
    worker_id: int
    choice: str
    channel: str
    external_id: str
    lease: UUID | None
    seconds: float | None
    correct: bool | None
    excluded: bool
    surplus: bool
    cast_at: datetime
    guideline_version_id: int | None
    pay: Decimal = Decimal(0)
    retracted_at: datetime | None = None
    id: int | None = None
    """Set only in a row that was read from the database."""

    @property
    def is_counted(self) -> bool:
        return not (self.retracted_at or self.excluded)


VOTE_COLUMNS = [field.name for field in fields(VoteRow) if field.name != "id"]
_VOTES_QUERY = (
    f"SELECT {', '.join(VOTE_COLUMNS)}, id FROM voting_vote WHERE question_id = ANY(%s) ORDER BY id"
)


def get_vote_rows(question_ids: Iterable[int]) -> defaultdict[int, list[VoteRow]]:
    """Return all votes by question id, retracted ones included, in the order stored."""
    votes: defaultdict[int, list[VoteRow]] = defaultdict(list)
    for row in execute_sql(_VOTES_QUERY, [format_id_array(question_ids)]):
        votes[row[0]].append(VoteRow(*row))
    return votes


def build_ballots(votes: Iterable[VoteRow]) -> list[Ballot]:
    """Return the counted ones of a question's `votes` in the order cast. Ties keep their order."""
    ordered_votes = sorted(votes, key=attrgetter("cast_at"))
    return [Ballot(vote.worker_id, vote.choice) for vote in ordered_votes if vote.is_counted]
