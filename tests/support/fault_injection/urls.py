from django.urls import path
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.accounts.models import Role
from annotation.jobs.services import start_job
from differentia.urls import *  # noqa: F403
from differentia.urls import urlpatterns


class StartJobView(APIView):
    role = Role.ADMIN

    def post(self, request, queue, steps):
        return Response(
            {"job": start_job(f"fault_injection.{queue}", {"steps": steps}, title="Fault injection").pk}
        )


urlpatterns = [*urlpatterns, path("api/fault-injection/<queue>/<int:steps>/", StartJobView.as_view())]
