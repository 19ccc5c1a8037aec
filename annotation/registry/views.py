from django.contrib import messages
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.registry import services
from annotation.registry.charts import render_loss_chart, render_quality_chart
from annotation.registry.export import build_export_response
from annotation.registry.models import ModelRole, ModelVersion, Promotion
from annotation.registry.selectors import get_active_versions
from annotation.ui.conflicts import check_state
from annotation.ui.pagination import paginate_rows
from inference.runtime import get_base_models

MAX_LISTED_PROMOTIONS = 10


@require_role(Role.ANALYST)
def list_versions(request: Request) -> HttpResponse:
    role = _parse_role(request.GET.get("role", ModelRole.VERIFIER))
    history = Promotion.objects.filter(role=role).select_related("version", "promoted_by", "undone_by")
    context = {
        "role": role,
        "roles": list(ModelRole),
        "base": getattr(get_base_models(), role),
        "active": (active := get_active_versions().get(role)),
        "state": _get_state(active),
        "page": paginate_rows(request, ModelVersion.objects.filter(role=role).defer("losses", "sources")),
        "chart": render_quality_chart(role),
        "history": history[:MAX_LISTED_PROMOTIONS],
    }
    return render(request, "registry/list.html", context)


@require_role(Role.ANALYST)
def show_version(request: Request, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion.objects.select_related("baseline", "created_by"), pk=pk)
    context = {
        "version": version,
        "active": (active := get_active_versions().get(version.role)),
        "state": _get_state(active),
        "chart": render_loss_chart(version),
    }
    return render(request, "registry/detail.html", context)


@require_role(Role.ADMIN)
@require_POST
def promote_version(request: Request, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    with services.lock_registry():
        check_state(request, _get_state(get_active_versions().get(version.role)))
        services.promote_version(version, request.user)
    return _redirect_after_promotion(request, version.role, version)


@require_role(Role.ADMIN)
@require_POST
def roll_back_version(request: Request, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    return _redirect_after_promotion(request, version.role, services.roll_back_version(version, request.user))


@require_role(Role.ADMIN)
@require_POST
def use_base_model(request: Request) -> HttpResponse:
    role = _parse_role(request.POST.get("role", ""))
    with services.lock_registry():
        check_state(request, _get_state(get_active_versions().get(role)))
        services.use_base_model(role, request.user)
    return _redirect_after_promotion(request, role, None)


@require_role(Role.ADMIN)
def export_version(request: Request, pk: int) -> StreamingHttpResponse:
    return build_export_response(get_object_or_404(ModelVersion, pk=pk))


def _get_state(active: ModelVersion | None) -> dict[str, object]:
    return {"model in use": active or "the base model"}


def _parse_role(name: str) -> ModelRole:
    if name not in ModelRole.values:
        raise Http404
    return ModelRole(name)


def _redirect_after_promotion(request: Request, role: str, active: ModelVersion | None) -> HttpResponse:
    messages.success(request, f"From now on, new jobs use {active or f'the base {role}'}.")
    return redirect(f"{reverse('registry:list')}?role={role}")
