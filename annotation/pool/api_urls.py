from django.urls import path
from rest_framework.routers import SimpleRouter

from annotation.pool.api import campaigns, hypotheses, ideas, import_export, samples

router = SimpleRouter()
router.register("hypotheses", hypotheses.HypothesisViewSet, basename="hypothesis")
router.register("samples", samples.SampleViewSet, basename="sample")
router.register("ideas", ideas.IdeaViewSet, basename="idea")

urlpatterns = [
    *router.urls,
    path("pool/campaigns/<int:pk>/verdicts/", campaigns.CampaignVerdictsView.as_view(), name="pool-verdicts"),
    path("pool/import/", import_export.PoolImportView.as_view(), name="pool-import"),
    path("pool/export/", import_export.PoolExportView.as_view(), name="pool-export"),
]
