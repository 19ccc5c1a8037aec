from django.urls import path
from rest_framework.routers import SimpleRouter

from annotation.explanations import api

router = SimpleRouter()
router.register("explanations", api.BatchViewSet, "explanations")
urlpatterns = [
    *router.urls,
    path("judgings/<int:pk>/", api.JudgingView.as_view()),
    path("samples/<int:pk>/explanation/", api.SampleExplanationView.as_view()),
    path("hypotheses/<int:pk>/near-misses/", api.NearMissesView.as_view()),
]
