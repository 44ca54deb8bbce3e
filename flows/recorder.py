"""As much of Prefect's server as one command needs: its routes for runs, and its task recorder.

Assembling the whole of it would be the slowest part of a run.
"""

import asyncio
import hmac
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from prefect.server.api import artifacts, events, flow_runs, flows
from prefect.server.exceptions import ObjectNotFoundError
from prefect.server.services.task_run_recorder import TaskRunRecorder
from prefect.settings import get_current_settings
from sqlalchemy.exc import OperationalError


def create_app() -> FastAPI:
    credential = get_current_settings().server.api.auth_string
    assert credential
    expected = b"Basic " + b64encode(credential.get_secret_value().encode())
    app = FastAPI(
        lifespan=_recording,
        openapi_url=None,
        exception_handlers={ObjectNotFoundError: _not_found, OperationalError: _database_fault},
    )
    for routes in (flows, flow_runs, events, artifacts):
        app.include_router(routes.router, prefix="/api")

    @app.middleware("http")  # Prefect's routes for websockets ask for the credential themselves.
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            return await answer(request)
        return Response(status_code=401)

    return app


@asynccontextmanager
async def _recording(app: FastAPI) -> AsyncIterator[None]:
    recorder = TaskRunRecorder()  # type: ignore[no-untyped-call]
    recording: asyncio.Task[None] = asyncio.create_task(recorder.start())
    await recorder.started_event.wait()
    yield
    await recorder.stop()
    await recording


async def _not_found(request: Request, error: Exception) -> Response:
    return Response(status_code=404)


async def _database_fault(request: Request, error: OperationalError) -> Response:
    """Another command may be writing. The client tries again after a 503."""
    if getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
        return Response(status_code=503)
    raise error
