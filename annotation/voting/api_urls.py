from rest_framework.routers import SimpleRouter

from annotation.voting.api import campaigns, payouts, questions, work, workers

router = SimpleRouter()
router.register("work", work.WorkViewSet, basename="work")
router.register("campaigns", campaigns.CampaignViewSet)
router.register("invites", workers.InviteViewSet)
router.register("enrolments", workers.EnrolmentViewSet)
router.register("payout-batches", payouts.PayoutBatchViewSet)
router.register("questions", questions.QuestionViewSet)

urlpatterns = router.urls
