from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.studies import downloads
from annotation.studies.forms import RatingForm
from annotation.studies.models import RatingRound
from annotation.studies.selectors.check_status import FINISHED, get_campaign_status
from annotation.studies.selectors.ratings import compute_system_ratings
from annotation.studies.services import deletion
from annotation.studies.services.ratings import start_rating_round
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows


@require_role(Role.ANALYST)
def list_rating_rounds(request: Request) -> HttpResponse:
    form = build_form(request, RatingForm)
    if form.is_valid():
        with attach_form_errors(form):
            rating_round, notes = start_rating_round(request.user, form.cleaned_data["file"])
            for note in notes:
                messages.warning(request, note)
            return redirect(rating_round)
    page = paginate_rows(
        request, RatingRound.objects.filter_visible_to(request.user).select_related("campaign")
    )
    return render(request, "studies/ratings.html", {"form": form, "page": page})


@require_role(Role.ANALYST)
def show_rating_round(request: Request, pk: int) -> HttpResponse:
    rating_round = _get_rating_round(request, pk)
    systems = compute_system_ratings(rating_round)
    is_finished = all(system.rated == system.outputs for system in systems)
    status = FINISHED if is_finished else get_campaign_status(rating_round.campaign)
    return render(
        request, "studies/rating.html", {"round": rating_round, "systems": systems, "status": status}
    )


@require_role(Role.ANALYST)
def download_ratings(request: Request, pk: int) -> StreamingHttpResponse:
    return downloads.download_ratings(_get_rating_round(request, pk))


@require_role(Role.ANALYST)
@require_POST
def delete_rating_round(request: Request, pk: int) -> HttpResponse:
    deletion.delete_rating_round(_get_rating_round(request, pk), request.user)
    return redirect("studies:ratings")


def _get_rating_round(request: Request, pk: int) -> RatingRound:
    return get_object_or_404(RatingRound.objects.filter_visible_to(request.user), pk=pk)
