from django.urls import path

from annotation.label_studio import views

app_name = "label_studio"
urlpatterns = [
    path("label-studio/", views.show_overview, name="status"),
    path("label-studio/connect/", views.edit_connection, name="connect"),
    path("label-studio/check/", views.check_connection, name="check"),
    path("label-studio/disconnect/", views.delete_connection, name="disconnect"),
    path("label-studio/send/", views.send_campaign, name="send"),
    path("label-studio/sync/", views.start_sync, name="sync"),
    path("label-studio/import/", views.import_file, name="import"),
    path("label-studio/deletions/", views.review_deletions, name="deletions"),
    path("label-studio/irregular/", views.list_irregular_annotations, name="irregular"),
    path("label-studio/accounts/", views.list_accounts, name="accounts"),
    path("label-studio/accounts/<int:pk>/link/", views.link_account_to_user, name="link"),
    path("label-studio/webhook/", views.receive_webhook, name="webhook"),
]
