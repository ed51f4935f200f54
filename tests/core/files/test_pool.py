import asyncio
import os
import signal
import time
from contextlib import suppress

import psutil
import pytest
from PIL import Image

from panelist.core.chat.messages import Attachment
from panelist.core.files import pool
from panelist.core.files.errors import TooHeavy, Unreadable
from panelist.core.files.pool import run_in_child
from panelist.core.files.reading import picture_url, text_of
from panelist.core.support.concurrency import cancel
from tests.core.files.samples import pdf, saved
from tests.support import until

pytestmark = pytest.mark.slow


def children():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if "panelist.core.files.child" in child.cmdline():
                found.append(child)
    return found


def busy(channel):
    return asyncio.create_task(run_in_child(time.sleep, 600, channel=channel, seconds=600))


async def test_a_reader_gets_a_copy_of_the_environment(unusable_live_environment):
    assert (await text_of("a.pdf", "", pdf("Revenue"), channel="a")).text == "Revenue"


async def test_a_readers_refusal_reaches_the_caller():
    with pytest.raises(Unreadable, match="password"):
        await text_of("a.pdf", "", pdf("x", password="open sesame"), channel="a")


async def test_a_small_pdf_with_endless_work_is_given_up(monkeypatch):
    monkeypatch.setattr(pool, "MAX_SECONDS", 1)
    with pytest.raises(TooHeavy, match="too long"):
        await text_of("a.pdf", "", pdf("x", repeat=1_000_000), channel="a")
    assert not children()


async def test_a_job_that_takes_too_much_memory_is_ended():
    with pytest.raises(TooHeavy, match="too much memory"):
        await run_in_child(bytearray, 2**30, channel="a")


async def test_a_picture_near_the_limit_on_pixels_fits_the_limit_on_memory():
    data = saved(Image.new("RGBA", (7900, 7900), "red"), "PNG", compress_level=1)
    assert (await picture_url(data, channel="a")).startswith("data:image/png")


async def test_a_busy_channel_leaves_room_for_another_and_cancelling_ends_its_readers(monkeypatch):
    monkeypatch.setattr(pool, "_LIGHT_SECONDS", 600)
    jobs = [busy("a") for _ in range(6)]
    await until(lambda: len(children()) == 2)
    assert await run_in_child(os.getpid, channel="b") != os.getpid()
    assert len(children()) == 2
    await cancel(jobs)
    assert not children()


async def test_light_work_does_not_wait_for_heavy_work_in_its_own_channel(monkeypatch):
    monkeypatch.setattr(pool, "_LIGHT_SECONDS", 600)
    job = busy("a")
    await until(children)
    assert await run_in_child(os.getpid, channel="a") != os.getpid()
    await cancel([job])


async def test_a_reader_outlasts_the_signal_that_shuts_the_gateway_down():
    assert await run_in_child(signal.raise_signal, signal.SIGTERM, channel="a") is None


async def test_light_work_goes_on_while_every_child_is_busy(monkeypatch):
    monkeypatch.setattr(pool, "_LIGHT_SECONDS", 600)
    jobs = [busy(channel) for channel in "ab"]
    await until(lambda: len(children()) == 2)
    assert (await picture_url(saved(Image.new("RGB", (1900, 1200)), "PNG"), channel="c")).isascii()
    jobs += [busy(channel) for channel in "cdef"]
    await until(lambda: len(children()) == 3)
    assert (await text_of("a.txt", "", b"Hello", channel="g")).text == "Hello"
    assert len(children()) == 3
    await cancel(jobs)


async def test_a_job_that_is_not_light_waits_for_its_turn(monkeypatch):
    monkeypatch.setattr(pool, "_LIGHT_SECONDS", 600)
    jobs = [busy(channel) for channel in "ab"]
    await until(lambda: len(children()) == 2)
    heavy = asyncio.create_task(run_in_child(eval, "len(bytes(300 * 2**20))", channel="c"))
    await run_in_child(os.getpid, channel="d")
    assert not heavy.done()
    await cancel(jobs)
    assert await heavy == 300 * 2**20


async def test_stop_ends_the_reader_of_an_attachment(rig):
    await rig.start()
    rig.board.files["a"] = pdf("x", repeat=1_000_000)
    await rig.say("@analyst read", attachments=(Attachment("a.pdf", "", 9, "a"),))
    await until(children)
    await rig.command("stop")
    await rig.settled()
    assert not children() and not rig.model.requests
    assert not any("too long" in notice for notice in rig.notices)
