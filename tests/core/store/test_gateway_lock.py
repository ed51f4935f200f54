import pytest

from panelist.core.store.gateway_lock import gateway_lock
from panelist.core.support.errors import ConfigError


def test_the_lock_holds_under_any_name_for_the_file_until_released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.db").symlink_to("new/panelist.db")
    with (
        gateway_lock("new/panelist.db"),
        pytest.raises(ConfigError, match="another gateway"),
        gateway_lock(tmp_path / "link.db"),
    ):
        pass
    with gateway_lock("link.db"):
        assert (tmp_path / "new/panelist.db.lock").exists()
