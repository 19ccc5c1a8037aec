from django.urls import path

from annotation.jobs import views

app_name = "jobs"
urlpatterns = [
    path("jobs/", views.list_jobs, name="list"),
    path("jobs/<int:pk>/", views.show_job, name="detail"),
    path("jobs/<int:pk>/progress/", views.show_progress, name="progress"),
    path("jobs/<int:pk>/cancel/", views.cancel_job, name="cancel"),
    path("jobs/<int:pk>/retry/", views.retry_job, name="retry"),
]
