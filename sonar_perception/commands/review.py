"""`review`: serve the page until the user stops it."""

import threading
import webbrowser
from contextlib import suppress

from sonar_perception.errors import SonarError
from sonar_perception.log import log
from sonar_perception.review.server import Server, listen
from sonar_perception.review.workbench import Setup, Workbench


def review(setup: Setup, boxes: str | None, port: int, *, browser: bool) -> None:
    if boxes and len(setup.sources) > 1:
        raise SonarError("--boxes takes one source: with several, use Import on the page")
    with listen(port) as listener:
        bench = Workbench(setup)
        for warning in bench.library.warnings:
            log.warning(warning)
        if boxes:
            [source] = bench.library.recordings
            log.info(f"Done: {bench.import_labels(boxes, source, complete=True)}")
        server = Server(bench, listener)
        print(server.address, flush=True)
        log.info(f"Edits are saved in {bench.project.folder}. Ctrl+C stops the server.")
        if browser:  # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_until_stopped()
