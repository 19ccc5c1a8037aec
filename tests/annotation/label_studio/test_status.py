from annotation.label_studio.models import Project, Task
from annotation.label_studio.selectors.status import get_projects_with_counts
from annotation.voting.services.questions import erase_question_texts, withdraw_questions
from support.voting import make_campaign, make_questions


def test_a_project_counts_its_sent_waiting_and_erased_tasks(db):
    campaign = make_campaign()
    project = Project.objects.create(campaign=campaign, kind="holds", choices=["yes", "no"])
    questions = make_questions(campaign, 6)
    for question, remote_id in zip(questions, [1, 2, 3, None, None, None], strict=True):
        Task.objects.create(question=question, project=project, key=question.pk, remote_id=remote_id)
    erase_question_texts([questions[0].pk])
    withdraw_questions([questions[5].pk])
    assert list(get_projects_with_counts().values_list("sent", "waiting", "to_erase")) == [(3, 2, 1)]
