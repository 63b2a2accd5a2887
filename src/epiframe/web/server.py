"""Runs the application under uvicorn."""

import ctypes
import gc
import logging
import os
import platform
import socket
import sys
from collections.abc import Callable

import uvicorn

from epiframe.model.model import Model
from epiframe.web.app import close_jobs, create_app

_M_ARENA_MAX = -8  # from glibc's malloc.h


def run(
    model: Model, listener: socket.socket, hosts: list[str], say: Callable[[str], None]
) -> None:
    """Serve until Ctrl-C, on a socket that is listening already."""
    _suit_process_to_serving()
    app = create_app(model, hosts)
    address, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            name = f"[{host}]" if ":" in host else host
            say(f"The model is ready; Ctrl-C stops it. Open:\nhttp://{name}:{port}/")

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            # Nothing is worth waiting for, and Python would wait for every thread that scores.
            logging.disable()
            close_jobs(app)
            os._exit(0)

    # asyncio skips this on a socket that it did not make, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, log_level="warning", ws="none")
    Server(config).run([listener])


def _suit_process_to_serving() -> None:
    # A short job gives up the GIL hundreds of times, and would wait 5 ms for it after each.
    sys.setswitchinterval(0.0005)
    # Commands collect cycles rarely, which here would let the remains of requests pile up.
    gc.freeze()
    gc.set_threshold(2000)
    # Threads get heaps of their own, up to 8 a core, and each would keep a batch's worth of memory.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
