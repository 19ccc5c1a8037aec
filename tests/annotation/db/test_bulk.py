from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.db.bulk import update_rows
from annotation.voting.models import Question
from support.voting import make_campaign, make_questions


def test_update_rows_uses_one_index_lookup_for_each_row(db):
    questions = make_questions(make_campaign(), 400)
    for question in questions:
        question.priority = question.pk
    with CaptureQueriesContext(connection) as queries:
        update_rows(questions[:300], ["priority"])
    assert [row.priority == row.pk for row in Question.objects.order_by("pk")].count(True) == 300

    # A large table gets a nested loop, in which an `= ANY(ids)` condition would be quadratic.
    with connection.cursor() as cursor:
        # Autovacuum may have recorded the table as empty, which would change the plan.
        cursor.execute("ANALYZE voting_question")
        cursor.execute("SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")
        cursor.execute(f"EXPLAIN {queries[0]['sql']}")
        plan = "\n".join(line for (line,) in cursor.fetchall())
    assert "Index Cond: (id = source.id)" in plan and "ANY" not in plan
