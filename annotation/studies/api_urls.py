from rest_framework.routers import SimpleRouter

from annotation.studies.api import checks, datasets, feedback, ratings, studies

router = SimpleRouter()
router.register("datasets", datasets.DatasetViewSet)
router.register("studies", studies.StudyViewSet)
router.register("scorings", studies.ScoringViewSet)
router.register("checks", checks.CheckViewSet)
router.register("feedback", feedback.FeedbackViewSet)
router.register("rating-rounds", ratings.RatingRoundViewSet)

urlpatterns = router.urls
