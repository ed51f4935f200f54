"""The Web API's methods for user groups."""

import re

from panelist.core.support import clock
from tests.servers.slack.rules import is_true, refuse
from tests.servers.slack.workspace import BOT_USER


class UserGroupMethods:
    """A part of `WebApi`."""

    def _group(self, args):
        refuse(self.server.free_plan, "paid_teams_only")
        refuse(args.get("usergroup") not in self.space.groups, "no_such_subteam")
        return self.space.groups[args["usergroup"]]

    def usergroups_list(self, args):
        refuse(self.server.free_plan, "paid_teams_only")
        everything, groups = is_true(args.get("include_disabled")), self.space.groups.values()
        return {"usergroups": [group for group in groups if everything or not group["date_delete"]]}

    def usergroups_create(self, args):
        refuse(self.server.free_plan, "paid_teams_only")
        handle, name, groups = args["handle"], args["name"], self.space.groups.values()
        refuse(not re.fullmatch(r"[a-z0-9._-]+", handle), "bad_handle")
        taken = handle in self.space.ids or any(group["handle"] == handle for group in groups)
        refuse(taken, "handle_already_exists")
        refuse(any(group["name"] == name for group in groups), "name_already_exists")
        refuse(len(args.get("description", "")) > 140, "description_too_long")
        described = {"description": args.get("description", "")}
        return {"usergroup": self.space.add_group(handle, name, BOT_USER, **described)}

    def usergroups_users_list(self, args):
        return {"users": self._group(args).get("users", [])}

    def usergroups_update(self, args):
        self._group(args).update({k: args[k] for k in ("name", "description") if k in args})

    def usergroups_disable(self, args):
        self._group(args)["date_delete"] = clock.now() // clock.SECOND

    def usergroups_enable(self, args):
        self._group(args)["date_delete"] = 0
