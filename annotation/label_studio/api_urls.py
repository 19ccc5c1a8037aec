from django.urls import path

from annotation.label_studio import api

urlpatterns = [
    path("label-studio/connection/", api.ConnectionView.as_view()),
    path("label-studio/connection/check/", api.ConnectionCheckView.as_view()),
    path("label-studio/campaigns/", api.SendCampaignView.as_view()),
    path("label-studio/sync/", api.SyncView.as_view()),
    path("label-studio/import/", api.ImportView.as_view()),
    path("label-studio/projects/", api.ProjectListView.as_view()),
    path("label-studio/annotations/", api.AnnotationListView.as_view()),
    path("label-studio/deletions/", api.DeletionListView.as_view()),
    path("label-studio/deletions/decide/", api.DeletionDecisionView.as_view()),
    path("label-studio/accounts/", api.AccountListView.as_view()),
    path("label-studio/accounts/<int:pk>/", api.AccountLinkView.as_view()),
]
