"""Has a cluster's job queue look for due schedules, as a periodic job for each platform."""

from collections.abc import Collection

from procrastinate import App

from panelist.core.inbox.schedules.scheduler import Scheduler

_EVERY_FIVE_SECONDS = "* * * * * */5"


def add_schedule_jobs(
    app: App, scheduler: Scheduler, platform: str, all_platforms: Collection[str]
) -> None:
    """Procrastinate makes one job for each moment, however many workers ask for it."""

    @app.periodic(cron=_EVERY_FIVE_SECONDS, periodic_id=platform)
    @app.task(name="schedules", queue=platform)
    async def tick(timestamp: int) -> None:
        await scheduler.tick(platform, all_platforms)
