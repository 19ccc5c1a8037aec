"""The public pages of invite links and resume links."""

from django.conf import settings
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from annotation.accounts.access import allow_anonymous
from annotation.accounts.models import User
from annotation.accounts.throttling import limit_post_rate
from annotation.voting.forms import ProlificIdsForm
from annotation.voting.models import Enrolment, Invite
from annotation.voting.models.campaigns import new_secret
from annotation.voting.services.enrolments import (
    check_invite_before_consent,
    consume_resume_secret,
    find_enrolment,
    join_campaign,
)
from annotation.voting.services.prolific import ProlificIds
from annotation.voting.views.work import render_consent_page
from inference.errors import InputError

JOINS_PER_MINUTE = 60
BROWSER_KEY_COOKIE = "differentia_join"
BROWSER_KEY_PATH = "/join/"


def _parse_prolific_ids(request: HttpRequest, invite: Invite) -> ProlificIds:
    if not invite.for_prolific:
        return ProlificIds()
    form = ProlificIdsForm(request.GET)
    if not form.is_valid():
        raise InputError("This link lacks your Prolific ids. Open the study from Prolific.")
    return ProlificIds(*(form.cleaned_data[name].lower() for name in form.fields))


# Signing in rotates the CSRF token, so a second tap can carry the new session with the old token. The two
# public views therefore redirect a signed-in participant, and delegate every write to a protected function.
@allow_anonymous
@csrf_exempt
@never_cache
@limit_post_rate(JOINS_PER_MINUTE)
def join_by_invite(request: HttpRequest, secret: str) -> HttpResponse:
    """Only the consent form's POST creates an account, so that a link preview does not use up the invite."""
    invite = get_object_or_404(Invite, secret=secret)
    ids = _parse_prolific_ids(request, invite)
    if isinstance(request.user, User) and find_enrolment(invite, request.user, ids, ""):
        return redirect("voting:vote", invite.campaign_id)
    return _handle_consent_form(request, invite, ids)


@csrf_protect
def _handle_consent_form(request: HttpRequest, invite: Invite, ids: ProlificIds) -> HttpResponse:
    user = request.user if isinstance(request.user, User) else None
    browser_key = request.COOKIES.get(BROWSER_KEY_COOKIE, "")
    enrolment = find_enrolment(invite, user, ids, browser_key)
    if request.method != "POST":
        if not enrolment:
            check_invite_before_consent(invite, ids)
        return _set_browser_key(request, render_consent_page(request, invite.campaign, invite.for_prolific))
    enrolment = enrolment or join_campaign(invite, user, ids, browser_key)
    return redirect("voting:vote", invite.campaign_id) if user else _start_session(request, enrolment)


@allow_anonymous
@csrf_exempt
@never_cache
@limit_post_rate(JOINS_PER_MINUTE)
def resume_session(request: HttpRequest, secret: str) -> HttpResponse:
    if isinstance(request.user, User) and request.session.get("resume_path") == request.path:
        return redirect("voting:home")
    return _handle_resume_form(request, secret)


@csrf_protect
def _handle_resume_form(request: HttpRequest, secret: str) -> HttpResponse:
    if request.method != "POST":
        return _set_browser_key(request, render(request, "voting/resume.html"))
    enrolment = consume_resume_secret(secret, request.COOKIES.get(BROWSER_KEY_COOKIE, ""))
    response = _start_session(request, enrolment)
    request.session["resume_path"] = request.path
    return response


def _set_browser_key(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    if BROWSER_KEY_COOKIE not in request.COOKIES:
        response.set_cookie(
            BROWSER_KEY_COOKIE,
            new_secret(),
            path=BROWSER_KEY_PATH,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


def _start_session(request: HttpRequest, enrolment: Enrolment) -> HttpResponse:
    login(request, enrolment.worker, backend="django.contrib.auth.backends.ModelBackend")
    response = redirect("voting:vote", enrolment.campaign_id)
    response.delete_cookie(BROWSER_KEY_COOKIE, path=BROWSER_KEY_PATH, samesite="Lax")
    return response
