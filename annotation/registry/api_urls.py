from rest_framework.routers import SimpleRouter

from annotation.registry import api

router = SimpleRouter()
router.register("models", api.VersionViewSet)

urlpatterns = router.urls
