from django.urls import path

from annotation.studies.views import checks, datasets, feedback, ratings, studies

app_name = "studies"
urlpatterns = [
    path("datasets/", datasets.list_datasets, name="datasets"),
    path("datasets/upload/", datasets.upload_dataset, name="upload"),
    path("datasets/example/", datasets.create_example_dataset, name="example"),
    path("datasets/<int:pk>/", datasets.show_dataset, name="dataset"),
    path("datasets/<int:pk>/share/", datasets.share_dataset, name="share_dataset"),
    path("datasets/<int:pk>/delete/", datasets.delete_dataset, name="delete_dataset"),
    path("studies/", studies.list_studies, name="list"),
    path("studies/findings.css", studies.serve_stylesheet, name="stylesheet"),
    path("studies/<int:pk>/", studies.show_study, name="study"),
    path("studies/<int:pk>/repeat/", studies.rerun_study, name="repeat"),
    path("studies/<int:pk>/share/", studies.share_study, name="share"),
    path("studies/<int:pk>/delete/", studies.delete_study, name="delete"),
    path("studies/<int:pk>/hypothesis/", studies.start_hypothesis_test, name="hypothesis"),
    path("studies/<int:pk>/score/", studies.start_scoring, name="score"),
    path("studies/<int:pk>/export/", studies.download_report, name="export"),
    path("studies/<int:pk>/rows/", studies.download_rows, name="rows"),
    path("studies/<int:pk>/check/", checks.create_check, name="new_check"),
    path("studies/<int:pk>/feedback/", feedback.edit_feedback, name="feedback"),
    path("studies/feedback/<int:pk>/delete/", feedback.remove_feedback, name="delete_feedback"),
    path("studies/scorings/<int:pk>/", studies.download_scored_rows, name="scored_rows"),
    path("checks/", checks.list_checks, name="checks"),
    path("checks/<int:pk>/", checks.show_check, name="check"),
    path("checks/<int:pk>/consent/", checks.set_consent, name="consent"),
    path("checks/<int:pk>/promote/", checks.promote_check, name="promote"),
    path("checks/<int:pk>/delete/", checks.delete_check, name="delete_check"),
    path("checks/ratings/", ratings.list_rating_rounds, name="ratings"),
    path("checks/ratings/<int:pk>/", ratings.show_rating_round, name="rating"),
    path("checks/ratings/<int:pk>/export/", ratings.download_ratings, name="export_rating"),
    path("checks/ratings/<int:pk>/delete/", ratings.delete_rating_round, name="delete_rating"),
]
