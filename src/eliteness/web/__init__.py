"""The HTTP server behind `eliteness serve`: a JSON API, and a page that uses it. Only this package imports FastAPI."""

from eliteness._util.extras import needing

with needing("the server", "serve", 'fastapi "uvicorn[standard]"'):
    from eliteness.web.api import create_app
    from eliteness.web.server import serve

__all__ = ["create_app", "serve"]
