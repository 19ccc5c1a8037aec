"""The environment variables that the voting app reads."""

from pydantic import Field, SecretStr

from annotation.voting.models.campaigns import MAX_VOTES
from inference.settings import EnvironmentSettings

VOTE_LIMIT_VARIABLE = "DIFFERENTIA_VOTES_PER_QUESTION"
PROLIFIC_TOKEN_VARIABLE = "DIFFERENTIA_PROLIFIC_TOKEN"


class DefaultCampaignSettings(EnvironmentSettings):
    votes_per_question: int | None = Field(default=None, ge=1, le=MAX_VOTES)


class ProlificSettings(EnvironmentSettings):
    prolific_token: SecretStr = SecretStr("")
