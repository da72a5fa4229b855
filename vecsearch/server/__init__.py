"""The HTTP API and the search page: a thin layer over `Index`."""

from vecsearch.runtime.extras import require

require("fastapi", "serve", "Serving")

from vecsearch.server.app import create_app  # noqa: E402
from vecsearch.server.running import serve  # noqa: E402

__all__ = ["create_app", "serve"]
