"""Jobs as Prefect deployments: served from this process, or left for a work pool's workers."""

import asyncio
import io
import os
import sys
from contextlib import redirect_stderr, suppress
from importlib.metadata import version
from pathlib import Path
from zoneinfo import ZoneInfo

from prefect import aserve, get_client
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectAlreadyExists
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker
from tzlocal import get_localzone_name

from smallbn.errors import InputError
from smallbn.flows.job import Job
from smallbn.flows.learn import learn
from smallbn.flows.liveness import settle_abandoned
from smallbn.tasks import NO_TELEMETRY
from smallbn.tasks.home import home
from smallbn.tasks.privacy import redact


def cron_schedule(cron: str, timezone: str | None) -> Schedule:
    """By default, in this machine's time zone."""
    timezone = timezone or get_localzone_name() or "UTC"
    try:
        ZoneInfo(timezone)
    except (KeyError, OSError, ValueError):
        raise InputError(
            f"Unknown time zone {timezone!r}. Give a name such as Europe/Paris or UTC."
        ) from None
    try:
        return Cron(cron, timezone=timezone)
    except ValueError:
        raise InputError(
            f"{cron!r} is not a cron schedule. Give minute, hour, day, month and weekday, in "
            "quotes: '0 6 * * 1' is six o'clock on Mondays."
        ) from None


def serve_job(job: Job, schedule: Schedule) -> None:
    """Start each run as a process of its own, until interrupted."""
    settle_abandoned()  # A killed run would hold the one slot for five minutes.
    os.environ["SMALLBN_HOME"] = str(home())
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(_deployment(job, schedule)))


async def _serve(deployment: RunnerDeployment) -> None:
    with redirect_stderr(_QuietOnceCancelled()):
        await aserve(deployment, print_starting_message=False)


class _QuietOnceCancelled(io.StringIO):
    """Standard error, until Ctrl-C cancels the current task.

    Ctrl-C reaches a run's process too, and Prefect would pass on the traceback that it prints.
    """

    def __init__(self) -> None:
        super().__init__()
        self._stream, self._task = sys.stderr, asyncio.current_task()

    def write(self, text: str) -> int:
        return len(text) if self._task and self._task.cancelling() else self._stream.write(text)

    def flush(self) -> None:
        self._stream.flush()


def deploy_job(job: Job, pool: str, schedule: Schedule | None) -> str:
    """Returns the deployment's full name. A pool that is not there is made, for process workers."""
    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=pool, type="process", base_job_template=template)
        )

    # A worker's own SMALLBN_HOME and MLFLOW_TRACKING_URI win over these.
    variables = NO_TELEMETRY | {"SMALLBN_DEFAULT_HOME": str(home())}
    if tracking := os.environ.get("MLFLOW_TRACKING_URI"):
        variables["SMALLBN_DEFAULT_TRACKING_URI"] = _for_workers(tracking)
    deployment = _deployment(job, schedule)
    deployment.job_variables = {"env": variables}
    deployment.apply(work_pool_name=pool)
    return deployment.full_name


def _for_workers(tracking: str) -> str:
    """A worker would make a relative database in a run's temporary folder, and then delete it."""
    if tracking.startswith("sqlite:///"):
        return f"sqlite:///{Path(tracking.removeprefix('sqlite:///')).absolute()}"
    return redact(tracking).replace("***@", "")


def _deployment(job: Job, schedule: Schedule | None) -> RunnerDeployment:
    return RunnerDeployment.from_flow(
        learn,
        job.name,
        schedule=schedule,
        parameters={"job": job.model_dump(mode="json", exclude_none=True)},
        concurrency_limit=ConcurrencyLimitConfig(
            limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
        ),
        version=version("smallbn"),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
