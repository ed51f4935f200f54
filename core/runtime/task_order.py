"""Decides which of a channel's open tasks have to wait for which."""

from collections.abc import Collection, Sequence

from panelist.core.store.tasks import Task


def tasks_ahead(
    task: Task, open_tasks: Sequence[Task], waiting_for_person: Collection[str] = ()
) -> list[Task]:
    """Return the tasks that must end before this one starts.

    Tasks that are answered in the same place run in order. So do one person's tasks at the top of
    a channel, so that a follow-up sees the answer, unless the earlier one is waiting for a person.
    `open_tasks` is in running order.
    """
    ahead = []
    for other in open_tasks:
        if other.id == task.id:
            break
        same_asker = (other.room, other.author) == (task.room, task.author)
        same_place = other.reply_room == task.reply_room
        if same_place or (same_asker and other.id not in waiting_for_person):
            ahead.append(other)
    return ahead
