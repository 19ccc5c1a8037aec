from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.ui.conflicts import check_state
from annotation.ui.pagination import paginate_rows
from annotation.voting.forms import ReviewForm, validate_form
from annotation.voting.models import Question
from annotation.voting.selectors.questions import (
    get_close_calls,
    get_flagged_questions,
    get_reviewable_questions,
)
from annotation.voting.services.review import review_question


@require_role(Role.CURATOR)
def show_queue(request: Request) -> HttpResponse:
    flag, questions = request.GET.get("flag", ""), get_flagged_questions(request.user)
    counts = dict(questions.order_by().values_list("flag").annotate(count=Count("pk")))
    tabs = [("", "All", sum(counts.values()))]
    tabs += [(value, label, counts.get(value, 0)) for value, label in Question.Flag.choices]
    if flag in Question.Flag.values:
        questions = questions.filter(flag=flag)
    elif flag == "close":
        questions = get_close_calls(request.user)
    tabs.append(("close", "Close calls", get_close_calls(request.user).count()))
    page = paginate_rows(request, questions.select_related("campaign").prefetch_related("votes", "skips"), 20)
    return render(request, "voting/review.html", {"page": page, "flag": flag, "tabs": tabs})


@require_role(Role.CURATOR)
def show_question(request: Request, pk: int) -> HttpResponse:
    question = get_object_or_404(get_reviewable_questions(request.user), pk=pk)
    if request.method == "POST":
        check_state(request, question.get_state())
        data = validate_form(ReviewForm(request.POST))
        review_question(question, request.user, data["action"] or "rule", data["choice"], data["note"])
        messages.success(request, f"{question} is now {question.get_status_display().lower()}.")
        if "from_queue" in request.POST:
            return redirect(reverse("voting:review", query={"flag": request.POST["from_queue"]}))
        return redirect(question)
    context = {
        "question": question,
        "guideline": question.guideline and question.guideline.get_current_version(),
        "page": paginate_rows(
            request, question.votes.select_related("worker", "guideline_version").order_by("cast_at", "pk")
        ),
        "events": question.events.select_related("actor", "worker").order_by("-pk"),
    }
    return render(request, "voting/question.html", context)
