"""Decides which of a channel's open tasks have to wait for which."""

from collections.abc import Collection, Sequence

from panelist.core.store.tasks import Task


def tasks_ahead(
    task: Task, open_tasks: Sequence[Task], waiting_for_person: Collection[str] = ()
) -> list[Task]:
    """Return the tasks that must end before this one starts. `open_tasks` is in running order.

    Tasks that are answered in the same place run in order. So do one person's tasks at the top of
    a channel, so that a follow-up sees the answer. A task that is waiting for a person holds up
    only its own thread, and never the channel.
    """
    ahead = []
    for other in open_tasks:
        if other.id == task.id:
            break
        same_place = other.reply_room == task.reply_room
        if other.id in waiting_for_person:
            if same_place and task.reply_room.thread:
                ahead.append(other)
        elif same_place or (other.room, other.author) == (task.room, task.author):
            ahead.append(other)
    return ahead
