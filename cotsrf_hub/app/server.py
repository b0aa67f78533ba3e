"""Start the app."""

from pathlib import Path

import gradio as gr
import httpx
from starlette.middleware import Middleware

from . import limits
from .addresses import AddressGuard
from .gate import LOOPBACK_HOSTS, Gate
from .page import build_page

_HERE = Path(__file__).parent


def launch_app(
    host: str = "127.0.0.1", port: int | None = None, *, guarded: bool = False, wait: bool = True
) -> gr.Blocks:
    """Serve the web page. Unless `wait`, return at once: the result has `local_url` and `close()`.

    Only on loopback, and unless `guarded`, may a visitor's URL lead to a private address.
    """
    private = host in LOOPBACK_HOSTS and not guarded
    page = build_page((lambda _: httpx.AsyncHTTPTransport()) if private else AddressGuard())
    page.queue(max_size=limits.QUEUED_EVENTS, default_concurrency_limit=None, api_open=False)
    # Everything that an environment variable could turn on is turned off by name.
    page.launch(
        server_name=host,
        server_port=port,
        prevent_thread_lock=not wait,
        app_kwargs={"middleware": [Middleware(Gate, private=private)]},
        share=False,
        ssr_mode=False,
        num_workers=0,
        mcp_server=False,
        pwa=False,
        run_history=False,
        enable_monitoring=False,
        footer_links=[],
        state_session_capacity=limits.QUEUED_EVENTS,
        quiet=not wait,
        theme=_theme(),
        css_paths=_HERE / "page.css",
        head=f"<script>{(_HERE / 'page.js').read_text()}</script>",
    )
    return page


def _theme() -> gr.themes.Base:
    fonts = [gr.themes.Font(name) for name in ("Helvetica Neue", "Arial", "sans-serif")]
    return gr.themes.Base(primary_hue="blue", neutral_hue="slate", font=fonts).set(
        body_text_color_subdued="*neutral_500",
        block_title_text_color="*body_text_color",
        button_primary_background_fill="*primary_600",
    )
