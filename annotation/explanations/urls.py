from django.urls import path

from annotation.explanations import views

app_name = "explanations"
urlpatterns = [
    path("explanations/", views.list_batches, name="home"),
    path("explanations/<int:pk>/", views.show_batch, name="batch"),
    path("explanations/<int:pk>/export/", views.export_batch, name="export"),
    path("explanations/<int:pk>/delete/", views.submit_deletion, name="delete"),
    path("explanations/<int:pk>/judge/", views.create_judging, name="judge"),
    path("explanations/judgings/<int:pk>/", views.show_judging, name="judging"),
    path("explanations/samples/<int:pk>/", views.show_sample, name="sample"),
    path("explanations/near-misses/<int:pk>/", views.submit_near_misses, name="near_misses"),
]
