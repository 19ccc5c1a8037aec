from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, LogoutView, PasswordResetConfirmView
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.accounts import services
from annotation.accounts.access import Request, allow_anonymous, require_role
from annotation.accounts.forms import ChoosePasswordForm, NewUserForm, TokenForm, UserForm
from annotation.accounts.models import Role, Token, User
from annotation.accounts.password_links import PasswordLinkTokenGenerator, build_password_link
from annotation.accounts.selectors import search_users
from annotation.accounts.throttling import limit_post_rate
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows

sign_in = allow_anonymous(limit_post_rate(60)(LoginView.as_view(template_name="accounts/sign_in.html")))
sign_out = allow_anonymous(LogoutView.as_view())
choose_password = allow_anonymous(
    PasswordResetConfirmView.as_view(
        template_name="accounts/choose_password.html",
        form_class=ChoosePasswordForm,
        token_generator=PasswordLinkTokenGenerator(),
        success_url="/",
        post_reset_login=True,
        post_reset_login_backend="django.contrib.auth.backends.ModelBackend",
    )
)


@require_role(Role.CROWDWORKER)
@never_cache
def show_account(request: Request) -> HttpResponse:
    form, secret = build_form(request, TokenForm), None
    if form.is_valid():
        _, secret = services.issue_token(request.user, form.cleaned_data["name"])
        form = TokenForm()
    context = {"form": form, "secret": secret, "tokens": request.user.tokens.all()}
    return render(request, "accounts/account.html", context)


@require_role(Role.CROWDWORKER)
@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    services.revoke_token(get_object_or_404(Token, pk=pk, user=request.user))
    messages.success(request, "The token no longer works.")
    return redirect("accounts:account")


@require_role(Role.CROWDWORKER)
def change_password(request: Request) -> HttpResponse:
    form = build_form(request, PasswordChangeForm, user=request.user)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password was changed.")
        return redirect("accounts:account")
    return render(request, "ui/form_page.html", {"form": form, "title": "Change your password"})


@require_role(Role.ADMIN)
@never_cache
def list_users(request: Request) -> HttpResponse:
    form = build_form(request, NewUserForm)
    if form.is_valid():
        with attach_form_errors(form):
            return _render_password_link(request, services.create_user(**form.cleaned_data))
    page = paginate_rows(request, search_users(request.GET.get("q", "")))
    return render(request, "accounts/people.html", {"form": form, "page": page})


@require_role(Role.ADMIN)
def edit_user(request: Request, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    form = build_form(request, UserForm, current={"role": user.role, "is_active": user.is_active})
    if form.is_valid():
        with attach_form_errors(form):
            services.update_user(user, **form.cleaned_data)
            messages.success(request, f"Saved {user}.")
            return redirect("accounts:people")
    return render(request, "accounts/person.html", {"form": form, "person": user})


@require_role(Role.ADMIN)
@never_cache
@require_POST
def create_password_link(request: Request, pk: int) -> HttpResponse:
    services.revoke_password_links(user := get_object_or_404(User, pk=pk))
    return _render_password_link(request, user)


def _render_password_link(request: Request, user: User) -> HttpResponse:
    return render(request, "accounts/password_link.html", {"person": user, "link": build_password_link(user)})
