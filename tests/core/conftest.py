import pytest

from panelist.core.store import Store
from tests.core.rig import Rig


@pytest.fixture
async def store(tmp_path):
    store = await Store.open(tmp_path / "panelist.db")
    yield store
    await store.close()


@pytest.fixture
async def rig(store, model):
    rig = Rig(store, model)
    yield rig
    await rig.close()
