from django.db import connection, transaction

from annotation.accounts.services import ensure_first_admin
from annotation.pool.services.starter import load_starter_pool
from annotation.voting.services.campaigns import get_or_create_default_campaign
from differentia.stack.session import SCHEMA_LOCK


@transaction.atomic
def initialize_site() -> str | None:
    """Create the default campaign, starter pool and first admin. Return `ensure_first_admin`'s link."""
    # Several web servers may start at once.
    connection.connection.execute("SELECT pg_advisory_xact_lock(%s)", [SCHEMA_LOCK])
    get_or_create_default_campaign()
    load_starter_pool()
    return ensure_first_admin()
