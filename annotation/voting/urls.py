from django.urls import path

from annotation.voting.views import campaigns, enrolments, payouts, review, work, workers

app_name = "voting"
urlpatterns = [
    path("vote/", work.list_available_campaigns, name="home"),
    path("vote/<int:pk>/", work.show_voting_page, name="vote"),
    path("join/<slug:secret>/", enrolments.join_by_invite, name="join"),
    path("join/again/<slug:secret>/", enrolments.resume_session, name="resume"),
    path("review/", review.show_queue, name="review"),
    path("review/<int:pk>/", review.show_question, name="question"),
    path("campaigns/", campaigns.list_campaigns, name="campaigns"),
    path("campaigns/new/", campaigns.add_campaign, name="add"),
    path("campaigns/<int:pk>/", campaigns.show_dashboard, name="campaign"),
    path("campaigns/<int:pk>/settings/", campaigns.edit_settings, name="settings"),
    path("campaigns/<int:pk>/status/", campaigns.set_status, name="status"),
    path("campaigns/<int:pk>/delete/", campaigns.remove_campaign, name="delete"),
    path("campaigns/<int:pk>/payouts/", payouts.show_ledger, name="payouts"),
    path("campaigns/payouts/<int:pk>/settle/", payouts.mark_batch, name="settle_batch"),
    path("campaigns/payouts/<int:pk>/file/", payouts.export_batch, name="download_batch"),
    path("campaigns/<int:pk>/history/", campaigns.show_history, name="history"),
    path("campaigns/<int:pk>/questions/", campaigns.list_questions, name="questions"),
    path("campaigns/<int:pk>/questions/new/", campaigns.add_question, name="add_question"),
    path(
        "campaigns/<int:pk>/questions/import/",
        campaigns.import_file,
        {"row_type": "questions"},
        "import_questions",
    ),
    path("campaigns/<int:pk>/votes/import/", campaigns.import_file, {"row_type": "votes"}, "import_votes"),
    path("campaigns/<int:pk>/export/<slug:name>/", campaigns.export_file, name="export"),
    path("campaigns/<int:pk>/workers/", workers.list_workers, name="workers"),
    path("campaigns/<int:pk>/workers/prolific/", workers.check_prolific_export, name="check_prolific"),
    path(
        "campaigns/<int:pk>/workers/exclude-unmatched/",
        workers.exclude_unmatched_workers,
        name="exclude_unmatched",
    ),
    path("campaigns/<int:pk>/invites/", workers.list_invites, name="invites"),
    path("campaigns/workers/<int:pk>/", workers.show_worker, name="worker"),
    path("campaigns/invites/<int:pk>/places/", workers.update_invite, name="set_capacity"),
    path("campaigns/invites/<int:pk>/revoke/", workers.deactivate_invite, name="revoke"),
]
