from django.urls import path

from annotation.pool.views import campaigns, hypotheses, ideas, import_export, samples

app_name = "pool"
urlpatterns = [
    path("pool/", hypotheses.list_hypotheses, name="list"),
    path("pool/act/", hypotheses.apply_bulk_action, name="act_on_many"),
    path("pool/add/", hypotheses.create_hypothesis, name="add"),
    path("pool/advice/", hypotheses.show_advice, name="advice"),
    path("pool/advice/<int:pk>/", hypotheses.show_advice_job, name="advice_from_model"),
    path("pool/<int:pk>/", hypotheses.show_hypothesis, name="detail"),
    path("pool/<int:pk>/act/", hypotheses.apply_single_action, name="act_on_one"),
    path("pool/<int:pk>/edit/", hypotheses.update_hypothesis, name="edit"),
    path("pool/<int:pk>/write/", samples.create_samples, name="write"),
    path("pool/samples/", samples.list_samples, name="samples"),
    path("pool/samples/<int:pk>/", samples.show_sample, name="sample"),
    path("pool/samples/<int:pk>/discard/", samples.submit_discard, name="discard_sample"),
    path("pool/samples/<int:pk>/restore/", samples.submit_restore, name="restore_sample"),
    path("pool/campaigns/<int:pk>/", campaigns.show_campaign, name="campaign"),
    path("pool/campaigns/<int:pk>/verdicts/", campaigns.update_verdicts, name="campaign_verdicts"),
    path("pool/brainstorm/", ideas.show_brainstorm, name="brainstorm"),
    path("pool/brainstorm/<int:pk>/", ideas.submit_decision, name="decide"),
    path("pool/exchange/", import_export.show_import_export, name="exchange"),
    path("pool/exchange/<int:pk>/", import_export.confirm_import, name="confirm_import"),
    path("pool/export/", import_export.export_pool, name="export"),
]
