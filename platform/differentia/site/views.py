from django.http import HttpResponse
from django.shortcuts import render

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from differentia.site.selectors import get_overview, suggest_next_steps


@require_role(Role.CROWDWORKER)
def show_home(request: Request) -> HttpResponse:
    overview = get_overview(request.user)
    context = {
        "overview": overview,
        "steps": list(suggest_next_steps(request.user, overview)),
        "jobs": Job.objects.filter_visible_to(request.user).filter_unfinished().order_by("id")[:5],
    }
    return render(request, "site/home.html", context)
