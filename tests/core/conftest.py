import pytest

from panelist.core.store import Store
from tests.core.rig import Rig
from tests.servers import postgres

database = postgres.database


@pytest.fixture
async def store(database):
    store = await Store.open(database)
    yield store
    await store.close()


@pytest.fixture
async def rig(store, model):
    rig = Rig(store, model)
    yield rig
    await rig.close()
