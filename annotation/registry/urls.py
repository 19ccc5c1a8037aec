from django.urls import path

from annotation.registry import views

app_name = "registry"
urlpatterns = [
    path("models/", views.list_versions, name="list"),
    path("models/use-base/", views.use_base_model, name="use_base"),
    path("models/<int:pk>/", views.show_version, name="detail"),
    path("models/<int:pk>/promote/", views.promote_version, name="promote"),
    path("models/<int:pk>/roll-back/", views.roll_back_version, name="roll_back"),
    path("models/<int:pk>/export/", views.export_version, name="export"),
]
