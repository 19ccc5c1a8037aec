from django.urls import path
from rest_framework.routers import SimpleRouter

from annotation.accounts import api

router = SimpleRouter()
router.register("users", api.UserViewSet)
router.register("tokens", api.TokenViewSet)

urlpatterns = [path("me/", api.CurrentUserView.as_view()), *router.urls]
