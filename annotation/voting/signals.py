from django.dispatch import Signal

# Sent with `campaign` and `question_ids` when verdicts are added, changed or removed. Receivers run inside
# the vote's transaction and under the campaign's lock, so their writes commit with the verdict.
verdicts_changed = Signal()

# Sent with `campaign` before anything of it is deleted. A receiver prevents that by raising InputError.
campaign_deleting = Signal()

# Sent with `name` and `new_name` when a worker is erased, for apps that store usernames as text.
worker_erased = Signal()
