"""The peer for acknowledgements: lark-oapi's Flask adapter, with a handler that does and stores nothing."""

import os

import lark_oapi
from flask import Flask
from lark_oapi.adapter.flask import parse_req, parse_resp

builder = lark_oapi.EventDispatcherHandler.builder(os.environ["ENCRYPT_KEY"], os.environ["VERIFICATION_TOKEN"])
dispatcher = builder.register_p2_im_message_receive_v1(lambda event: None).build()
app = Flask(__name__)


@app.post("/feishu/events")
def events():
    return parse_resp(dispatcher.do(parse_req()))
