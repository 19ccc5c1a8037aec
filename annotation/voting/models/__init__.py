from annotation.voting.models.campaigns import Campaign, Channel, Event, Invite, Summary
from annotation.voting.models.guidelines import Guideline, GuidelineVersion
from annotation.voting.models.payouts import Payout, PayoutBatch
from annotation.voting.models.questions import Lease, Question, Skip, Vote
from annotation.voting.models.workers import Enrolment, OutsideAccount, SubmissionStatus
from inference.voting.decision import Rule

__all__ = [
    "Campaign",
    "Channel",
    "Enrolment",
    "Event",
    "Guideline",
    "GuidelineVersion",
    "Invite",
    "Lease",
    "OutsideAccount",
    "Payout",
    "PayoutBatch",
    "Question",
    "Rule",
    "Skip",
    "SubmissionStatus",
    "Summary",
    "Vote",
]
