"""What the engine hands to an operation."""

from datetime import datetime
from typing import NamedTuple

from athena_core.engine.indexes import UserIndexes
from athena_core.storage.user_tables import UserTables


class UserSession(NamedTuple):
    """One user's tables and indexes, for the length of one read or one transaction."""

    tables: UserTables
    indexes: UserIndexes
    now: datetime
