"""Builds the search's own naming prompts for a hypothesis whose texts are known."""

import random
from enum import Enum, auto

import numpy as np

from inference.describe.features import compute_discovery_features
from inference.describe.options import Options
from inference.describe.prompts import get_reply_verb
from inference.describe.proposers import Search, build_prompts
from inference.describe.regions import build_region
from inference.describe.rows import Rows
from inference.describe.scoring import Scorer
from inference.progress import ignore_progress
from inference.runtime import Chat
from inference.training.examples import Task, sample_texts

MAX_MEMBER_COUNT = 12
# The nearest non-members are selected from a random sample of this many negatives.
MAX_NEGATIVE_COUNT = 40
# A region found by the search is impure, so this fraction of the regions gets one non-member.
IMPURE_FRACTION = 0.3


class PromptKind(Enum):
    NARROW = auto()  # a narrow region's typical texts and keywords
    SHARED = auto()  # the same for the dominant difference, with more of each
    CONTRAST = auto()  # the dominant difference's texts beside non-members


# A comparison names several narrow regions, and at most one dominant difference for each group.
PROMPT_CYCLE = (PromptKind.NARROW, PromptKind.SHARED, PromptKind.NARROW, PromptKind.CONTRAST)


def get_prompt_kind(index: int) -> PromptKind:
    return PROMPT_CYCLE[index % len(PROMPT_CYCLE)]


def build_naming_prompts(task: Task, kind: PromptKind, scorer: Scorer, rng: random.Random) -> list[Chat]:
    """Return one request with each reply opening that the search uses. The first has no verb."""
    rows = _select_rows(task, scorer, rng)
    features = compute_discovery_features(rows, scorer, ignore_progress)
    region = build_region(features, rows.in_target, is_dominant=kind != PromptKind.NARROW)
    chats = build_prompts(Search(features, scorer, Options()), region)
    open_chats = [chat for chat in chats if not get_reply_verb(chat)]
    selected = open_chats[-1] if kind == PromptKind.CONTRAST else open_chats[0]
    return [selected, *(chat for chat in chats if chat.user == selected.user and chat != selected)]


def _select_rows(task: Task, scorer: Scorer, rng: random.Random) -> Rows:
    """Return some positives as the target group, and the negatives nearest to their centroid as the other."""
    members = sample_texts(task.positives, MAX_MEMBER_COUNT, rng)
    negatives = sample_texts(task.negatives, MAX_NEGATIVE_COUNT, rng)
    similarities = scorer.embed_texts(negatives) @ scorer.embed_texts(members).mean(axis=0)
    nearest = [negatives[index] for index in np.argsort(-similarities, kind="stable")[:MAX_MEMBER_COUNT]]
    texts = members + nearest
    member_count = len(members) + (len(nearest) > 1 and rng.random() < IMPURE_FRACTION)
    indices = np.arange(len(texts))
    return Rows(texts, indices, units=indices, in_target=indices < member_count, is_paired=False)
