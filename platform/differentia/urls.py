from django.urls import include, path

from differentia.site import api, views

APPS = [
    "accounts",
    "jobs",
    "voting",
    "registry",
    "pool",
    "label_studio",
    "training",
    "studies",
    "labelling",
    "explanations",
    "notifications",
]

urlpatterns = [
    path("", views.show_home, name="home"),
    path("api/schema/", api.SchemaView.as_view(), name="schema"),
    path("api/docs/", api.ReferenceView.as_view(url_name="schema"), name="api_docs"),
    *[path("", include(f"annotation.{app}.urls")) for app in APPS],
    *[path("api/", include(f"annotation.{app}.api_urls")) for app in APPS],
]

handler400 = "annotation.ui.errors.handle_bad_request"
handler403 = "annotation.ui.errors.handle_permission_denied"
handler404 = "annotation.ui.errors.handle_not_found"
handler500 = "annotation.ui.errors.handle_server_error"
