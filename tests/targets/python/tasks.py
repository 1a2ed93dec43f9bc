"""asyncio tasks that await each other in every usual way."""

import asyncio

from oracle import describe, serve


async def fetch():
    await asyncio.Event().wait()


async def handle():
    await fetch()


async def rows():
    await fetch()
    yield 1


async def iterate():
    async for _ in rows():
        pass


async def direct():
    await asyncio.create_task(handle(), name="direct-child")


async def gatherer():
    await asyncio.gather(*(asyncio.create_task(handle(), name=f"gathered-{i}") for i in range(20)))


async def group():
    async with asyncio.TaskGroup() as members:
        members.create_task(asyncio.sleep(3600), name="member")


def awaits(coroutine):
    frame = getattr(coroutine, "cr_frame", None)
    return [*awaits(coroutine.cr_await), describe(frame)] if frame else []


async def blocker(loop):
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    serve(lambda: {task.get_name(): {"id": id(task), "frames": awaits(task.get_coro())}
                   for task in asyncio.all_tasks(loop)})


async def main():
    finished = asyncio.create_task(asyncio.sleep(0), name="finished")
    await finished
    tasks = [asyncio.create_task(work(), name=work.__name__)
             for work in (direct, gatherer, group, iterate)]
    tasks.append(asyncio.create_task(handle()))
    await asyncio.create_task(blocker(asyncio.get_running_loop()), name="blocker")


asyncio.run(main())
