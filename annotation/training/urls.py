from django.urls import path

from annotation.training import views

app_name = "training"
urlpatterns = [
    path("training/", views.show_runs, name="home"),
    path("training/schedules/<str:role>/", views.edit_schedule, name="schedule"),
]
