from rest_framework.routers import SimpleRouter

from annotation.training import api

router = SimpleRouter()
router.register("training/runs", api.RunViewSet, basename="training-run")
router.register("training/schedules", api.ScheduleViewSet)

urlpatterns = router.urls
