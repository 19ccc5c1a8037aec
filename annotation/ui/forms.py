from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from annotation.ui.conflicts import detect_edit_conflict
from inference.errors import InputError


class Renderer(TemplatesSetting):
    """Makes `{{ form }}` and `{{ form.name.as_field_group }}` fit the stylesheet."""

    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"


def build_form[Form: forms.BaseForm](
    request: HttpRequest, form_class: type[Form], *, current: Mapping[str, Any] | None = None, **options: Any
) -> Form:
    """Return the form, bound to the request's data if it is a POST. An unbound form is never valid.

    An edit form is one with an `instance` that has a primary key, or with `current`, the stored value of
    each field. It is invalid if one of these values has changed since the form was rendered.
    """
    if current is not None:
        options["initial"] = dict(current)
    if request.method == "POST":
        options |= {"data": request.POST, "files": request.FILES}
    form = form_class(**options)
    get_request_forms(request).append(form)
    if current is not None or getattr(options.get("instance"), "pk", None) is not None:
        detect_edit_conflict(request, form)
    return form


def get_request_forms(request: HttpRequest) -> list[forms.BaseForm]:
    """Return the forms that `build_form` has built for this request."""
    request_forms: list[forms.BaseForm] = vars(request).setdefault("_forms", [])
    return request_forms


@contextmanager
def attach_form_errors(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """Catch an InputError and add it to `form`, so that the page is rendered again with the user's input."""
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))
