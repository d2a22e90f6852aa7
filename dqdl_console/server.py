"""The web application, its guards, and the server that listens on this machine alone."""

from __future__ import annotations

import logging
import secrets
from pathlib import Path
from urllib.parse import urlencode

from flask import Flask, Response, abort, jsonify, redirect, request
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from catalog_adapter.runtime.document import without_secrets
from dqdl.common.options import spelled
from dqdl.errors import DqdlError, UsageError
from dqdl_console.controls import as_control
from dqdl_console.files import ChangedError, ProjectFiles
from dqdl_console.project import Project, project, render
from dqdl_console.tasks import Tasks
from dqdl_console.views import activity, home, incidents, jobs, quarantine, rules, tables, workflows
from reports.pages import shared_style

HOST = "127.0.0.1"
_MOST_BYTES = 4 * 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Application(Flask):
    def full_dispatch_request(self) -> Response:
        with spelled(as_control, arguments=True):
            return super().full_dispatch_request()


def application(root: Path, token: str, *, read_only: bool = False, catalog: str | None = None) -> Flask:
    app = _Application(__name__)
    held = Project(ProjectFiles(root), Tasks(root, catalog), catalog, read_only)
    app.config.update(PROJECT=held, MAX_CONTENT_LENGTH=_MOST_BYTES, MAX_FORM_MEMORY_SIZE=_MOST_BYTES)
    for view in (home, tables, rules, jobs, incidents, quarantine, workflows, activity):
        app.register_blueprint(view.pages)
    app.add_url_rule("/reports.css", "style", lambda: Response(shared_style(), mimetype="text/css"))
    app.register_error_handler(Exception, _failure)

    @app.before_request
    def guard() -> ResponseReturnValue | None:
        port = request.environ["SERVER_PORT"]
        # Another name that leads here may be an attacker's, pointed at this machine.
        if request.headers.get("Host") not in (f"{HOST}:{port}", f"localhost:{port}"):
            abort(403, "The console answers only to 127.0.0.1 and localhost.")
        origin, is_reading = request.headers.get("Origin"), request.method in ("GET", "HEAD")
        if origin != f"http://{request.host}" and not (origin is None and is_reading):
            abort(403, "The console takes no request from another site.")
        cookie = f"dqdl-console-{port}"
        if not secrets.compare_digest(
            request.args.get("token", request.cookies.get(cookie, "")).encode(), token.encode()
        ):
            abort(403, "Open the address that dqdl console printed, which holds its token.")
        if "token" in request.args and is_reading:
            rest = urlencode([each for each in request.args.items(multi=True) if each[0] != "token"])
            response = redirect(f"{request.base_url}?{rest}".removesuffix("?"))
            response.set_cookie(cookie, token, httponly=True, samesite="Strict")
            return response
        view = app.view_functions.get(request.endpoint or "")
        if not is_reading and read_only and not hasattr(view, "changes_nothing"):
            abort(403, "The console is read-only.")
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app


def _failure(error: Exception) -> ResponseReturnValue:
    if isinstance(error, RequestEntityTooLarge):
        status, message = 413, f"the console takes at most {_MOST_BYTES >> 20} MB at once; the commands take more"
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    elif isinstance(error, DqdlError | OSError):
        status, message = (
            409 if isinstance(error, ChangedError) else 422,
            error.in_full if isinstance(error, DqdlError) else str(error),
        )
    else:
        logging.getLogger(__name__).error("a request failed", exc_info=error)
        status, message = 500, f"This is a fault in dqdl ({type(error).__name__}). The terminal has the details."
    message = without_secrets(message)
    if status == 403:
        return Response(message, status, mimetype="text/plain")
    if request.method == "POST":  # the page shows it in place, so it is no failure of the request
        return jsonify(error=message), 500 if status == 500 else 200
    return render("failure.html", message=message), status


def serve(root: Path, port: int, *, read_only: bool, catalog: str | None) -> None:
    """Print the address, and serve until interrupted."""
    if not 0 <= port < 2**16:
        raise UsageError(f"there is no port {port}")
    token = secrets.token_urlsafe(32)
    app = application(root, token, read_only=read_only, catalog=catalog)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(app, host=HOST, port=port, threads=6, ident="dqdl")
    print(f"http://{HOST}:{server.effective_port}/?token={token}", flush=True)  # type: ignore[union-attr]
    try:
        server.run()
    finally:
        with app.app_context():
            project().tasks.stop_all()
