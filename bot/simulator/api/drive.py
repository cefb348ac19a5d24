"""Drive listings, metadata and downloads, and the content of a docx."""

from typing import TYPE_CHECKING

from aiohttp import web

from bot.simulator.blocks import blocks_of, plain_text
from bot.simulator.model import Json
from bot.simulator.pages import Page
from bot.simulator.protocol import BAD_FIELD, FIVE_A_SECOND, TWENTY_A_SECOND, Call, Rejection, endpoint, paged

if TYPE_CHECKING:
    from bot.simulator.server import Simulator

DRIVE = ("drive:drive:readonly", "drive:drive")
DOCX = ("docx:document:readonly", "docx:document")
Errors = tuple[tuple[int, int], tuple[int, int], tuple[int, int]]
"""Code and HTTP status for: not found, deleted, denied."""
_DRIVE_ERRORS: Errors = ((1061003, 404), (1061007, 404), (1061004, 403))
_DOCX_ERRORS: Errors = ((1770002, 404), (1770003, 400), (1770032, 403))


def opened(feishu: Simulator, token: str, kind: str, errors: Errors) -> Page:
    """The page with this token, if it is of this type and the app may read it."""
    missing, deleted, denied = errors
    page = feishu.docs.nodes.get(token) if kind == "wiki" else feishu.docs.pages.get(token)
    if page is None or not (page.space if kind == "wiki" else page.type == kind):
        raise Rejection(missing[0], "not found", missing[1])
    if page.deleted or page.real.deleted:
        raise Rejection(deleted[0], "resource deleted", deleted[1])
    if not feishu.docs.may_read(feishu.bot, page):
        raise Rejection(denied[0], "permission denied", denied[1])
    return page.real


def _entry(page: Page) -> Json:
    entry: Json = {
        "token": page.token,
        "name": page.title,
        "type": page.type,
        "parent_token": page.parent.token if isinstance(page.parent, Page) else "",
        "url": page.url,
        "created_time": str(page.created),
        "modified_time": str(page.edited),
        "owner_id": page.owner.open_id,
    }
    if page.target:
        entry["shortcut_info"] = {"target_type": page.target.type, "target_token": page.target.token}
    return entry


@endpoint("GET /drive/v1/files", *DRIVE, "space:document:retrieve", rate=TWENTY_A_SECOND)
def files(feishu: Simulator, call: Call) -> Json:
    token = call.query.get("folder_token")
    children = opened(feishu, token, "folder", _DRIVE_ERRORS).children if token else []
    by_edit = call.choice("order_by", ("EditedTime", "CreatedTime"), "EditedTime") == "EditedTime"
    descending = call.choice("direction", ("ASC", "DESC"), "DESC") == "DESC"
    ordered = sorted(children, key=lambda page: page.edited if by_edit else page.created, reverse=descending)
    listing = paged(call.query, ordered, lambda p: p, most=200, default=100, key="files", token_key="next_page_token")
    return listing | {"files": [_entry(page) for page in listing["files"] if feishu.docs.app_sees(page)]}


@endpoint("POST /drive/v1/metas/batch_query", "drive:drive.metadata:readonly", "drive:drive")
def metas(feishu: Simulator, call: Call) -> Json:
    wanted = call.need("request_docs", list)
    if not 0 < len(wanted) <= 200:
        raise Rejection(BAD_FIELD, "field validation failed: request_docs holds 1 to 200 documents")
    found, failed = [], []
    for request in wanted:
        token, kind = request.get("doc_token", ""), request.get("doc_type", "")
        try:
            page = opened(feishu, token, kind, ((970005, 200), (970005, 200), (970003, 200)))
        except Rejection as rejection:
            failed.append({"token": token, "code": rejection.code})
            continue
        found.append(
            {
                "doc_token": page.token,
                "doc_type": page.type,
                "title": page.title,
                "owner_id": page.owner.open_id,
                "create_time": str(page.created),
                "latest_modify_user": page.owner.open_id,
                "latest_modify_time": str(page.edited),
                "url": page.url if call.body.get("with_url") else "",
                "request_doc_info": request,
            }
        )
    return {"metas": found, "failed_list": failed} if failed else {"metas": found}


@endpoint("GET /drive/v1/files/{token}/download", *DRIVE, "drive:file:download", rate=FIVE_A_SECOND)
@endpoint("GET /drive/v1/medias/{token}/download", "docs:document.media:download", *DRIVE, rate=FIVE_A_SECOND)
def download(feishu: Simulator, call: Call) -> web.Response:
    page = opened(feishu, call.params["token"], "file", _DRIVE_ERRORS)
    if page.embedded != ("/medias/" in call.path):
        raise Rejection(1061003, "not found", 404)
    return web.Response(body=page.data, headers={"Content-Disposition": f'attachment; filename="{page.token}"'})


@endpoint("GET /docx/v1/documents/{token}", *DOCX, rate=FIVE_A_SECOND, rate_status=400)
def document(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], "docx", _DOCX_ERRORS)
    return {"document": {"document_id": page.token, "revision_id": page.revision, "title": page.title}}


@endpoint("GET /docx/v1/documents/{token}/blocks", *DOCX, rate=FIVE_A_SECOND, rate_status=400)
def blocks(feishu: Simulator, call: Call) -> Json:
    page = opened(feishu, call.params["token"], "docx", _DOCX_ERRORS)
    if call.query.get("document_revision_id", "-1") not in ("-1", str(page.revision)):
        raise Rejection(1770032, "an older revision needs edit rights", 403)
    return paged(call.query, blocks_of(page), lambda block: block, most=500, default=500)


@endpoint("GET /docx/v1/documents/{token}/raw_content", *DOCX, rate=FIVE_A_SECOND, rate_status=400)
def raw_content(feishu: Simulator, call: Call) -> Json:
    return {"content": plain_text(opened(feishu, call.params["token"], "docx", _DOCX_ERRORS))}


@endpoint("GET /doc/v2/{token}/raw_content", *DRIVE, rate=FIVE_A_SECOND, rate_status=400)
def legacy_content(feishu: Simulator, call: Call) -> Json:
    return {
        "content": plain_text(opened(feishu, call.params["token"], "doc", ((91402, 400), (95007, 400), (91403, 403))))
    }
