from rest_framework.routers import SimpleRouter

from annotation.labelling.api import codes, projects, runs

router = SimpleRouter()
router.register("labelling-projects", projects.ProjectViewSet, "labelling-project")
router.register("labelling-codes", codes.CodeViewSet, "labelling-code")
router.register("labelling-runs", runs.LabelRunViewSet, "labelling-run")

urlpatterns = router.urls
