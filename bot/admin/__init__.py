"""The admin page and /metrics. Both are closed without the token, wherever a request comes from."""

from aiohttp import web

from bot.admin.gate import Gate, admin_address, admin_token
from core.services import Services

__all__ = ["add_routes", "admin_address", "admin_token"]


def add_routes(app: web.Application, services: Services) -> None:
    from bot.admin.labelling import Labelling
    from bot.admin.overview import Overview
    from bot.admin.prometheus import Exporter

    gate, overview, labelling = services.get(Gate), services.get(Overview), services.get(Labelling)
    app.add_routes(
        [
            web.get("/admin", gate.enter),
            web.post("/admin/sign-in", gate.sign_in),
            web.post("/admin/sign-out", gate.guard(gate.sign_out)),
            web.get("/admin/", gate.guard(overview.show)),
            web.post("/admin/retry", gate.guard(overview.retry)),
            web.get("/admin/label", gate.guard(labelling.show)),
            web.post("/admin/label", gate.guard(labelling.save)),
            web.get("/metrics", gate.guard_for_programs(services.get(Exporter).show)),
        ]
    )
