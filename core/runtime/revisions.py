"""Changes a notice that may already be posted, such as a request whose answer has come."""

from panelist.core.store import Store
from panelist.core.support.secrets import storable


async def revise_notice(store: Store, notice_id: str, text: str) -> None:
    """Give the notice a new text and no buttons. An unknown or erased notice is ignored.

    Call this in a transaction, and wake the notice's room afterwards.
    """
    await store.turns.revise(notice_id, storable(text))
