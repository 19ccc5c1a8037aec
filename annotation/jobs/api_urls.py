from rest_framework.routers import SimpleRouter

from annotation.jobs import api

router = SimpleRouter()
router.register("jobs", api.JobViewSet)

urlpatterns = router.urls
